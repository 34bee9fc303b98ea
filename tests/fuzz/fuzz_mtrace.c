#include "log_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_log("= Start\n", data, size);
    return 0;
}

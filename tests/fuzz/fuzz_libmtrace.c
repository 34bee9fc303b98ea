#include "log_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_log("[t:1][t:1.000000] FR$(0x0)\n", data, size);
    return 0;
}

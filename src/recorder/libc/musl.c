#include "recorder/libc/libc.h"

const struct libc libc_musl = {.mark = "_dl_debug_addr"};

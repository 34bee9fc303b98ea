/* What only musl's machine code can tell: AArch64. */
#ifndef RECORDER_MUSL_CODE_H
#define RECORDER_MUSL_CODE_H

#include "ledger/hold_layout.h"

#include <stdbool.h>
#include <ucontext.h>

enum { ARCH_DIRECT_CALL_SIZE = 4 };

/* Where this instruction would lead as a direct call, or else zero. */
static inline uintptr_t arch_call_target(uintptr_t at)
{
    uint32_t code = *(const uint32_t *)at;
    return code >> 26 == 0x25 ? at + (int64_t)((int32_t)(code << 6) >> 4) : 0;
}

/* Makes the code of a direct call from `at`. Fails if the target is out of reach. */
static inline bool arch_encode_call(uint8_t *code, uintptr_t at, uintptr_t target)
{
    uint64_t distance = target - at;
    uint32_t call = UINT32_C(0x25) << 26 | (distance >> 2 & 0x3ffffff);
    __builtin_memcpy(code, &call, sizeof call);
    return distance + (1 << 27) < 1 << 28;
}

/* The number stays in its register. */
static inline uint64_t arch_musl_call_number(const ucontext_t *context)
{
    return context->uc_mcontext.regs[8];
}

#endif

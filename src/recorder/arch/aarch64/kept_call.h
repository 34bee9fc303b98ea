/* A call whose registers have all been saved: AArch64. hooks/keeping.h says what for. */
#ifndef RECORDER_KEPT_CALL_H
#define RECORDER_KEPT_CALL_H

#include "ledger/plan_layout.h"

enum { KEPT_ARGUMENTS = PLAN_REGISTERS_AARCH64, KEPT_RESULT = 0 };

/* It lies on the stack, right below the caller's frame. */
struct kept_call {
    uintptr_t registers[30]; /* x0 to x28, but for x16 and x17, which any call may change */
    void *vectors;
    const void *context;
    uintptr_t fp, return_address;
    uintptr_t stack[];
};

#endif

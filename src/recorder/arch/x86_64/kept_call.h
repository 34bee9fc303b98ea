/* A call whose registers have all been saved: x86-64. hooks/keeping.h says what for. */
#ifndef RECORDER_KEPT_CALL_H
#define RECORDER_KEPT_CALL_H

#include "ledger/plan_layout.h"

enum { KEPT_ARGUMENTS = PLAN_REGISTERS_X86_64, KEPT_RESULT = 6 };

/* It lies on the stack, right below the caller's frame. */
struct kept_call {
    uintptr_t registers[14]; /* rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11, rbx, r12 to r15 */
    void *vectors;
    const void *context;
    uintptr_t fp, return_address;
    uintptr_t stack[];
};

#endif

/* Calls a function on another stack: AArch64. One file includes this. */
#ifndef RECORDER_STACK_SWITCH_H
#define RECORDER_STACK_SWITCH_H

#include "recorder/support/compiler.h"

#include <stdint.h>

/* `top` is a multiple of 16. Unwinders find the way back through the frame pointer. */
INTERNAL void arch_call_on_stack(void *argument, void (*function)(void *), uintptr_t top);

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".type arch_call_on_stack, %function\n"
        "arch_call_on_stack: .cfi_startproc\n"
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"
        "mov x29, sp; .cfi_def_cfa_register 29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29; .cfi_def_cfa_register 31\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30\n"
        "ret; .cfi_endproc\n"
        ".size arch_call_on_stack, . - arch_call_on_stack\n"
        ".popsection");

#endif

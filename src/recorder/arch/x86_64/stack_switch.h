/* Calls a function on another stack: x86-64. One file includes this. */
#ifndef RECORDER_STACK_SWITCH_H
#define RECORDER_STACK_SWITCH_H

#include "recorder/support/compiler.h"

#include <stdint.h>

/* `top` is a multiple of 16. Unwinders find the way back through the frame pointer. */
INTERNAL void arch_call_on_stack(void *argument, void (*function)(void *), uintptr_t top);

__asm__(".pushsection .text\n"
        ".type arch_call_on_stack, @function\n"
        "arch_call_on_stack: .cfi_startproc\n"
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave; .cfi_def_cfa rsp, 8; .cfi_restore rbp\n"
        "ret; .cfi_endproc\n"
        ".size arch_call_on_stack, . - arch_call_on_stack\n"
        ".popsection");

#endif

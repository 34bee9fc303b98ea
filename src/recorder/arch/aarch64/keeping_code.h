/* The assembly of hooks/keeping.h: AArch64. One file includes this. */
#ifndef RECORDER_KEEPING_CODE_H
#define RECORDER_KEEPING_CODE_H

#include "kept_call.h"
#include "recorder/support/compiler.h"

#include <stddef.h>
#include <sys/auxv.h>

_Static_assert(offsetof(struct kept_call, vectors) == 240 && sizeof(struct kept_call) == 272,
               "the assembly has these numbers");

/* Writing a NEON register clears the rest of the SVE register that it is part of. */
__attribute__((used)) INTERNAL uint64_t keeping_has_sve;

static inline void arch_keeping_set_up(void)
{
    keeping_has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
}

/* Everything is saved from the start. */
static ALWAYS_INLINE void arch_keeping_widen(struct kept_call *call)
{
    (void)call;
}

__asm__(".pushsection .text\n"
        ".arch_extension sve\n"
        ".balign 4\n"
        ".macro keeping_unless_sve label\n"
        "adrp x16, keeping_has_sve; ldr x16, [x16, :lo12:keeping_has_sve]; cbz x16, \\label\n"
        ".endm\n"

        /* To or from the area at x17. */
        ".macro keeping_vectors move\n"
        "keeping_unless_sve 8f\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "\\move p\\n, [x17, \\n, mul vl]\n"
        ".endr\n"
        "addvl x17, x17, 2\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "\\move z\\n, [x17, \\n, mul vl]\n"
        ".endr\n"
        "b 9f\n"
        "8: .irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "\\move q\\n, [x17, 16*\\n]\n"
        ".endr\n"
        "9:\n"
        ".endm\n"

        /* To or from the struct at x16. */
        ".macro keeping_words pair, one\n"
        "\\pair x0, x1, [x16]; \\pair x2, x3, [x16, 16]; \\pair x4, x5, [x16, 32]\n"
        "\\pair x6, x7, [x16, 48]; \\pair x8, x9, [x16, 64]; \\pair x10, x11, [x16, 80]\n"
        "\\pair x12, x13, [x16, 96]; \\pair x14, x15, [x16, 112]; \\pair x18, x19, [x16, 144]\n"
        "\\pair x20, x21, [x16, 160]; \\pair x22, x23, [x16, 176]; \\pair x24, x25, [x16, 192]\n"
        "\\pair x26, x27, [x16, 208]; \\one x28, [x16, 224]\n"
        ".endm\n"

        /* What a C function keeps for its caller. */
        ".macro keeping_callers pair\n"
        "\\pair x19, x20, [sp, 32]; \\pair x21, x22, [sp, 48]; \\pair x23, x24, [sp, 64]\n"
        "\\pair x25, x26, [sp, 80]; \\pair x27, x28, [sp, 96]; \\pair d8, d9, [sp, 112]\n"
        "\\pair d10, d11, [sp, 128]; \\pair d12, d13, [sp, 144]; \\pair d14, d15, [sp, 160]\n"
        ".endm\n"

        /* The context is in x17. */
        ".globl keeping_hook; .hidden keeping_hook; .type keeping_hook, %function\n"
        "keeping_hook: .cfi_startproc\n"
        "hint 34\n" /* bti c */
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"
        "mov x29, sp; .cfi_def_cfa_register 29\n"
        "sub sp, sp, 256; mov x16, sp; keeping_words stp, str\n"
        "keeping_unless_sve 1f\n"
        "addvl sp, sp, -17; addvl sp, sp, -17; b 2f\n"
        "1: sub sp, sp, 512\n"
        "2: mov x16, sp; stp x16, x17, [x29, -16]; mov x17, sp; keeping_vectors str\n"
        "sub x0, x29, 256; bl keeping_dispatch\n"
        "str x0, [x29, -8]; mov x17, sp; keeping_vectors ldr\n"
        "sub x16, x29, 256; keeping_words ldp, ldr\n"
        "ldr x16, [x29, -8]\n"
        "mov sp, x29; .cfi_def_cfa_register 31\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30\n"
        "cbnz x16, 3f; ret\n"
        "3: br x16; .cfi_endproc\n"
        ".size keeping_hook, . - keeping_hook\n"

        ".globl keeping_resume; .hidden keeping_resume; .type keeping_resume, %function\n"
        "keeping_resume: .cfi_startproc\n"
        "stp x29, x30, [sp, -176]!\n"
        ".cfi_def_cfa_offset 176; .cfi_offset 29, -176; .cfi_offset 30, -168\n"
        "mov x29, sp; .cfi_def_cfa_register 29\n"
        "stp x0, x1, [sp, 16]; keeping_callers stp\n"
        ".irp n, 19,20,21,22,23,24,25,26,27,28; .cfi_offset \\n, 8*(\\n-19)-144; .endr\n"
        ".irp n, 72,73,74,75,76,77,78,79; .cfi_offset \\n, 8*(\\n-72)-64; .endr\n"
        "sub x3, x29, x2, lsl 3; and sp, x3, -16\n"
        "add x3, x0, 272; cbz x2, 2f\n"
        "1: sub x2, x2, 1; ldr x4, [x3, x2, lsl 3]; str x4, [sp, x2, lsl 3]; cbnz x2, 1b\n"
        "2: ldr x17, [x0, 240]; keeping_vectors ldr\n"
        "ldp x16, x17, [x29, 16]; keeping_words ldp, ldr\n"
        "blr x17\n"
        "ldr x16, [x29, 16]; keeping_words stp, str\n"
        "ldr x17, [x16, 240]; keeping_vectors str\n"
        "mov sp, x29; .cfi_def_cfa_register 31\n"
        "keeping_callers ldp\n"
        "ldp x29, x30, [sp], 176; .cfi_def_cfa_offset 0\n"
        ".irp n, 19,20,21,22,23,24,25,26,27,28,29,30,72,73,74,75,76,77,78,79\n"
        ".cfi_restore \\n\n"
        ".endr\n"
        "ret; .cfi_endproc\n"
        ".size keeping_resume, . - keeping_resume\n"
        ".popsection");

#endif

/* The assembly of hooks/keeping.h: x86-64. One file includes this.
 *
 * The vector registers are moved one by one, in a tenth of the time that XSAVE takes. The recorder
 * leaves the x87 registers alone.
 */
#ifndef RECORDER_KEEPING_CODE_H
#define RECORDER_KEEPING_CODE_H

#include "kept_call.h"
#include "recorder/support/compiler.h"

#include <cpuid.h>
#include <stddef.h>

_Static_assert(offsetof(struct kept_call, vectors) == 112 && sizeof(struct kept_call) == 144,
               "the assembly has these numbers");

enum { VECTORS_SSE, VECTORS_AVX, VECTORS_AVX512, VECTORS_AVX512_WIDE_MASKS };

__attribute__((used)) INTERNAL uint64_t keeping_vectors, keeping_vector_bytes;

static inline void arch_keeping_set_up(void)
{
    enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6, NARROW_BYTES = 384 };
    unsigned a = 0, b = 0, c = 0, d = 0, enabled = 0;
    if (__get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE && c & bit_AVX)
        __asm__("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
    uint64_t vectors = (enabled & AVX_STATE) == AVX_STATE ? VECTORS_AVX : VECTORS_SSE;
    if ((enabled & AVX512_STATE) == AVX512_STATE && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
        b & bit_AVX512F)
        vectors = b & bit_AVX512BW ? VECTORS_AVX512_WIDE_MASKS : VECTORS_AVX512;
    keeping_vectors = vectors;
    keeping_vector_bytes = NARROW_BYTES + (vectors == VECTORS_SSE   ? 0
                                           : vectors == VECTORS_AVX ? 16 * 32
                                                                    : 32 * 64);
}

/* From here on the call keeps what SSE code leaves alone too: the upper halves, the masks and the
 * second sixteen registers. */
INTERNAL void keeping_widen(void *vectors);

static ALWAYS_INLINE void arch_keeping_widen(struct kept_call *call)
{
    keeping_widen(call->vectors);
}

#ifdef __AVX__
#define KEEPING_STARTS_WIDE "1"
#else
#define KEEPING_STARTS_WIDE "0"
#endif

/* The vectors' area, at r11, has the masks at 0, the SSE registers from 128 and the wide ones from
 * 384. A flag at 65 says that it has been widened, and one at 64 that some upper half of the first
 * sixteen is in use. If none is, they come back through vzeroupper, or the program's SSE code would
 * be slowed from then on. */
__asm__(".pushsection .text\n"
        ".macro keeping_each operation, size, set:vararg\n"
        ".irp n, \\set; \\operation \\n, \\size; .endr\n"
        ".endm\n"
        ".macro keeping_low operation, size\n"
        "keeping_each \\operation, \\size, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        ".endm\n"
        ".macro keeping_high operation\n"
        "keeping_each \\operation, 64, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".endm\n"
        ".macro put_xmm n, size; movaps %xmm\\n, 128+\\n*\\size(%r11); .endm\n"
        ".macro get_xmm n, size; movaps 128+\\n*\\size(%r11), %xmm\\n; .endm\n"
        ".macro put_ymm n, size; vmovaps %ymm\\n, 384+\\n*\\size(%r11); .endm\n"
        ".macro get_ymm n, size; vmovaps 384+\\n*\\size(%r11), %ymm\\n; .endm\n"
        ".macro put_zmm n, size; vmovaps %zmm\\n, 384+\\n*\\size(%r11); .endm\n"
        ".macro get_zmm n, size; vmovaps 384+\\n*\\size(%r11), %zmm\\n; .endm\n"
        ".macro put_mask n, move; \\move %k\\n, 8*\\n(%r11); .endm\n"
        ".macro get_mask n, move; \\move 8*\\n(%r11), %k\\n; .endm\n"
        ".macro keeping_masks operation\n"
        "cmpq $3, keeping_vectors(%rip); je 8f\n"
        "keeping_each \\operation, kmovw, 0,1,2,3,4,5,6,7; jmp 9f\n"
        "8: keeping_each \\operation, kmovq, 0,1,2,3,4,5,6,7\n"
        "9:\n"
        ".endm\n"

        ".type keeping_widen, @function\n"
        "keeping_widen: .cfi_startproc\n"
        "mov %rdi, %r11; cmpb $0, 65(%r11); movb $1, 65(%r11); je 4f; ret; .cfi_endproc\n"
        ".size keeping_widen, . - keeping_widen\n"

        ".type keeping_put_vectors, @function\n"
        "keeping_put_vectors: .cfi_startproc\n"
        "keeping_low put_xmm, 16\n"
        "cmpb $0, 65(%r11); je 5f\n"
        "4: cmpq $1, keeping_vectors(%rip); ja 2f; je 1f\n"
        "5: ret\n"
        "1: keeping_low put_ymm, 32\n"
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; vorps %ymm\\n, %ymm0, %ymm0; .endr\n"
        "vextractf128 $1, %ymm0, %xmm0; vptest %xmm0, %xmm0; setnz 64(%r11)\n"
        "vzeroupper; ret\n"
        "2: keeping_high put_zmm; keeping_masks put_mask\n"
        "vporq %zmm0, %zmm1, %zmm16; vporq %zmm2, %zmm3, %zmm17\n"
        "vpternlogq $254, %zmm4, %zmm5, %zmm16; vpternlogq $254, %zmm6, %zmm7, %zmm17\n"
        "vpternlogq $254, %zmm8, %zmm9, %zmm16; vpternlogq $254, %zmm10, %zmm11, %zmm17\n"
        "vpternlogq $254, %zmm12, %zmm13, %zmm16; vpternlogq $254, %zmm14, %zmm15, %zmm17\n"
        "vporq %zmm17, %zmm16, %zmm16; vptestmq %zmm16, %zmm16, %k1; kmovw %k1, %r10d\n"
        "test $0xfc, %r10b; setnz 64(%r11); jz 3f\n"
        "keeping_low put_zmm, 64\n"
        "3: vzeroupper; ret; .cfi_endproc\n"
        ".size keeping_put_vectors, . - keeping_put_vectors\n"

        ".type keeping_get_vectors, @function\n"
        "keeping_get_vectors: .cfi_startproc\n"
        "cmpb $0, 65(%r11); jne 5f\n"
        "4: keeping_low get_xmm, 16\n"
        "ret\n"
        "5: cmpq $1, keeping_vectors(%rip); jb 4b; je 1f\n"
        "keeping_high get_zmm; keeping_masks get_mask\n"
        "cmpb $0, 64(%r11); je 2f\n"
        "keeping_low get_zmm, 64\n"
        "jmp 4b\n"
        "1: cmpb $0, 64(%r11); je 2f\n"
        "keeping_low get_ymm, 32\n"
        "jmp 4b\n"
        "2: vzeroupper; jmp 4b; .cfi_endproc\n"
        ".size keeping_get_vectors, . - keeping_get_vectors\n"

        /* All but rdi, to and from the struct at `at` bytes from `base`. */
        ".macro keeping_words operation, at, base\n"
        ".set .Lkeeping_offset, \\at + 8\n"
        ".irp name, rsi,rdx,rcx,r8,r9,rax,r10,r11,rbx,r12,r13,r14,r15\n"
        "\\operation \\name, \\base; .set .Lkeeping_offset, .Lkeeping_offset + 8\n"
        ".endr\n"
        ".endm\n"
        ".macro put_word name, base; mov %\\name, .Lkeeping_offset(%\\base); .endm\n"
        ".macro get_word name, base; mov .Lkeeping_offset(%\\base), %\\name; .endm\n"

        /* The context has been pushed. The stack may have any alignment. */
        ".globl keeping_hook; .hidden keeping_hook; .type keeping_hook, @function\n"
        "keeping_hook: .cfi_startproc; .cfi_def_cfa_offset 16\n"
        "endbr64\n"
        "pushq (%rsp); .cfi_def_cfa_offset 24\n"
        "mov %rbp, 8(%rsp); .cfi_offset rbp, -16\n"
        "lea 8(%rsp), %rbp; .cfi_def_cfa rbp, 16\n"
        "sub $120, %rsp\n"
        "mov %rdi, -128(%rbp); keeping_words put_word, -128, rbp\n"
        "sub keeping_vector_bytes(%rip), %rsp; and $-64, %rsp\n"
        "movb $" KEEPING_STARTS_WIDE ", 65(%rsp)\n"
        "mov %rsp, -16(%rbp); mov %rsp, %r11; call keeping_put_vectors\n"
        "lea -128(%rbp), %rdi; call keeping_dispatch\n"
        "mov %rax, -8(%rbp); mov %rsp, %r11; call keeping_get_vectors\n"
        "mov -128(%rbp), %rdi; keeping_words get_word, -128, rbp\n"
        "cmpq $0, -8(%rbp)\n"
        "leave; .cfi_def_cfa rsp, 8; .cfi_restore rbp\n"
        "jne 1f; ret\n"
        /* No signal overwrites the red zone. */
        "1: jmp *-16(%rsp); .cfi_endproc\n"
        ".size keeping_hook, . - keeping_hook\n"

        ".globl keeping_resume; .hidden keeping_resume; .type keeping_resume, @function\n"
        "keeping_resume: .cfi_startproc\n"
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        ".cfi_offset rbx, -24; .cfi_offset r12, -32; .cfi_offset r13, -40\n"
        ".cfi_offset r14, -48; .cfi_offset r15, -56\n"
        "push %rdi; push %rsi\n"
        /* The copy of the arguments is aligned as they were. */
        "lea (,%rdx,8), %rax; sub %rax, %rsp\n"
        "lea -144(%rsp), %rax; sub %rdi, %rax; and $63, %eax; sub %rax, %rsp\n"
        "test %rdx, %rdx; jz 2f\n"
        "1: mov 136(%rdi,%rdx,8), %rax; mov %rax, -8(%rsp,%rdx,8); dec %rdx; jnz 1b\n"
        "2: mov 112(%rdi), %r11; call keeping_get_vectors\n"
        "keeping_words get_word, 0, rdi; mov (%rdi), %rdi\n"
        "call *-56(%rbp)\n"
        "mov %rdi, -56(%rbp); mov -48(%rbp), %rdi; keeping_words put_word, 0, rdi\n"
        "mov -56(%rbp), %r11; mov %r11, (%rdi)\n"
        "mov 112(%rdi), %r11; call keeping_put_vectors\n"
        "lea -40(%rbp), %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx\n"
        ".cfi_restore rbx; .cfi_restore r12; .cfi_restore r13; .cfi_restore r14\n"
        ".cfi_restore r15\n"
        "pop %rbp; .cfi_def_cfa rsp, 8; .cfi_restore rbp\n"
        "ret; .cfi_endproc\n"
        ".size keeping_resume, . - keeping_resume\n"
        ".popsection");

#endif

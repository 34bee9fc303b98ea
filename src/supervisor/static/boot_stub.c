#include "supervisor/static/boot_stub.h"

#include "ledger/boot_layout.h"

#include <stddef.h>

_Static_assert(offsetof(struct boot_request, segments) == 40 && sizeof(struct boot_segment) == 32 &&
                   offsetof(struct boot_request, library) == 296,
               "as in the stubs");

/* The whole span is first mapped as zeros, which then serve for the variables. A program takes the
 * one register that is cleared at the end for a function to call at exit. */
#ifdef __x86_64__
__asm__(".pushsection .rodata\n"
        ".globl boot_stub, boot_stub_end\n"
        "boot_stub:\n"
        "    mov $-100, %edi\n" /* AT_FDCWD */
        "    lea 296(%rsp), %rsi\n"
        "    mov $0x80000, %edx\n" /* O_CLOEXEC */
        "    mov $257, %eax\n"     /* openat */
        "    syscall\n"
        "    mov %rax, %r8\n"
        "    xor %edi, %edi\n"
        "    mov 16(%rsp), %rsi\n"
        "    mov $3, %edx\n"     /* PROT_READ | PROT_WRITE */
        "    mov $0x22, %r10d\n" /* MAP_PRIVATE | MAP_ANONYMOUS */
        "    xor %r9d, %r9d\n"
        "    mov $9, %eax\n" /* mmap */
        "    syscall\n"
        "    mov %rax, %rbp\n"
        "    lea 40(%rsp), %rbx\n"
        "    mov $0x12, %r10b\n" /* MAP_PRIVATE | MAP_FIXED */
        "1:  test %rax, %rax\n"
        "    js 2f\n"
        "    decq 32(%rsp)\n"
        "    js 2f\n"
        "    mov (%rbx), %rdi\n"
        "    add %rbp, %rdi\n"
        "    mov 8(%rbx), %rsi\n"
        "    mov 16(%rbx), %edx\n"
        "    mov 24(%rbx), %r9\n"
        "    add $32, %rbx\n"
        "    mov $9, %eax\n" /* mmap */
        "    syscall\n"
        "    jmp 1b\n"
        "2:  mov %r8, %rdi\n"
        "    mov $3, %eax\n" /* close */
        "    syscall\n"
        "    cmpq $0, 32(%rsp)\n"
        "    jns 3f\n"
        "    mov %rsp, %rdi\n"
        "    add 24(%rsp), %rbp\n"
        "    call *%rbp\n"
        "3:  pop %rax\n"
        "    pop %rsp\n"
        "    xor %ebp, %ebp\n"
        "    xor %edx, %edx\n"
        "    jmp *%rax\n"
        "boot_stub_end:\n"
        ".popsection\n");
#else
__asm__(".pushsection .rodata\n"
        ".globl boot_stub, boot_stub_end\n"
        ".balign 4\n"
        "boot_stub:\n"
        "    mov x0, #-100\n" /* AT_FDCWD */
        "    add x1, sp, #296\n"
        "    mov x2, #0x80000\n" /* O_CLOEXEC */
        "    mov x8, #56\n"      /* openat */
        "    svc 0\n"
        "    mov x4, x0\n"
        "    mov x0, #0\n"
        "    ldp x1, x21, [sp, #16]\n"
        "    mov x2, #3\n"    /* PROT_READ | PROT_WRITE */
        "    mov x3, #0x22\n" /* MAP_PRIVATE | MAP_ANONYMOUS */
        "    mov x5, #0\n"
        "    mov x8, #222\n" /* mmap */
        "    svc 0\n"
        "    mov x19, x0\n"
        "    ldr x22, [sp, #32]\n"
        "    add x20, sp, #40\n"
        "    mov x3, #0x12\n" /* MAP_PRIVATE | MAP_FIXED */
        "1:  tbnz x0, #63, 2f\n"
        "    sub x22, x22, #1\n"
        "    tbnz x22, #63, 2f\n"
        "    ldp x0, x1, [x20], #16\n"
        "    ldp x2, x5, [x20], #16\n"
        "    add x0, x0, x19\n"
        "    svc 0\n"
        "    b 1b\n"
        "2:  mov x0, x4\n"
        "    mov x8, #57\n" /* close */
        "    svc 0\n"
        "    tbz x22, #63, 3f\n"
        "    mov x0, sp\n"
        "    add x16, x19, x21\n"
        "    blr x16\n"
        "3:  ldp x16, x0, [sp]\n"
        "    mov sp, x0\n"
        "    mov x0, #0\n"
        "    mov x30, #0\n"
        "    br x16\n"
        "boot_stub_end:\n"
        ".popsection\n");
#endif

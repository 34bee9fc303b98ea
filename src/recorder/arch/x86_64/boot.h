/* What the recorder needs to know of the CPU to stand in for a loader: x86-64. */
#ifndef RECORDER_BOOT_H
#define RECORDER_BOOT_H

#include <elf.h>
#include <stdint.h>

enum { ARCH_RELOCATE_RELATIVE = R_X86_64_RELATIVE, ARCH_RELOCATE_TLS = R_X86_64_TPOFF64 };

/* An executable's TLS ends at the thread pointer, or else starts so far above it. */
enum { ARCH_TLS_IS_BELOW = 1, ARCH_TLS_GAP = 0 };

static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

struct __attribute__((packed, may_alias)) arch_far_jump {
    uint16_t opcode;
    uint32_t distance;
    uint64_t target;
};

static inline struct arch_far_jump arch_far_jump_to(uintptr_t target)
{
    return (struct arch_far_jump){0x25ff, 0, target}; /* jmp *0(%rip) */
}

/* The body of clone(function, stack, flags, argument), which returns as the kernel does. */
#define ARCH_CLONE_CODE                                                                            \
    "    mov %rdi, %r9\n"                                                                          \
    "    mov %rcx, %r8\n"                                                                          \
    "    mov %edx, %edi\n"                                                                         \
    "    mov $56, %eax\n" /* clone */                                                              \
    "    syscall\n"                                                                                \
    "    test %rax, %rax\n"                                                                        \
    "    jz 1f\n"                                                                                  \
    "    ret\n"                                                                                    \
    "1:  mov %r8, %rdi\n"                                                                          \
    "    call *%r9\n"                                                                              \
    "    mov %eax, %edi\n"                                                                         \
    "    mov $60, %eax\n" /* exit */                                                               \
    "    syscall\n"

#endif

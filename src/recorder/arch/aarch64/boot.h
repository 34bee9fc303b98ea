/* What the recorder needs to know of the CPU to stand in for a loader: AArch64. */
#ifndef RECORDER_BOOT_H
#define RECORDER_BOOT_H

#include <elf.h>
#include <stdint.h>

enum { ARCH_RELOCATE_RELATIVE = R_AARCH64_RELATIVE, ARCH_RELOCATE_TLS = R_AARCH64_TLS_TPREL };

/* An executable's TLS ends at the thread pointer, or else starts so far above it. */
enum { ARCH_TLS_IS_BELOW = 0, ARCH_TLS_GAP = 16 };

static inline uintptr_t arch_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

struct __attribute__((packed, may_alias)) arch_far_jump {
    uint32_t load, branch;
    uint64_t target;
};

static inline struct arch_far_jump arch_far_jump_to(uintptr_t target)
{
    return (struct arch_far_jump){0x58000050, 0xd61f0200, target}; /* ldr x16, .+8; br x16 */
}

/* The body of clone(function, stack, flags, argument), which returns as the kernel does. */
#define ARCH_CLONE_CODE                                                                            \
    "    hint 34\n" /* bti c */                                                                    \
    "    mov x9, x0\n"                                                                             \
    "    mov w0, w2\n"                                                                             \
    "    mov x8, #220\n" /* clone */                                                               \
    "    svc 0\n"                                                                                  \
    "    cbz x0, 1f\n"                                                                             \
    "    ret\n"                                                                                    \
    "1:  mov x0, x3\n"                                                                             \
    "    blr x9\n"                                                                                 \
    "    mov x8, #93\n" /* exit */                                                                 \
    "    svc 0\n"

#endif

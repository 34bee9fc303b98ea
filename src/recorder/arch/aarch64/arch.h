/* What the recorder needs to know of the CPU: AArch64. */
#ifndef RECORDER_ARCH_H
#define RECORDER_ARCH_H

#include "recorder/support/compiler.h"

#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

/* Registers have their DWARF numbers. */
enum { ARCH_FP = 29, ARCH_SP = 31, ARCH_PC = 32, ARCH_REGISTERS = 32 };

/* Whether the saved frame pointer and return address are a frame's topmost words. */
#define ARCH_FRAME_RECORD_ON_TOP false

/* The stack pointer of the function that called this one. clang gives the frame pointer for the
 * CFA here, and has the right builtin from release 15 on. */
#ifdef __clang__
#define ARCH_CALLER_SP() __builtin_sponentry()
#else
#define ARCH_CALLER_SP() __builtin_dwarf_cfa()
#endif

/* Symbol versions. */
#define ARCH_FIRST_GLIBC "GLIBC_2.17"
#define ARCH_FIRST_GLIBC_WITH_THREAD_NAMES ARCH_FIRST_GLIBC

#define ARCH_VDSO_CLOCK "__kernel_clock_gettime"

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* Drops the pointer-authentication bits with XPACLRI, which older CPUs take for a NOP. */
static inline uintptr_t arch_strip_return_address(uintptr_t address)
{
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

/* Stores the callee-saved registers and sp, and returns the pc at which they held. */
static ALWAYS_INLINE uintptr_t arch_capture_registers(uintptr_t registers[ARCH_REGISTERS])
{
    register uintptr_t pc __asm__("x1");
    register uintptr_t *base __asm__("x0") = registers;
    __asm__ volatile("stp x19, x20, [%1, 152]; stp x21, x22, [%1, 168]\n"
                     "stp x23, x24, [%1, 184]; stp x25, x26, [%1, 200]\n"
                     "stp x27, x28, [%1, 216]; stp x29, x30, [%1, 232]\n"
                     "mov %0, sp; str %0, [%1, 248]\n"
                     "adr %0, ."
                     : "=&r"(pc)
                     : "r"(base)
                     : "memory");
    return pc;
}

/* The kernel's signal trampoline has no usable CFI, so it is known by its code. This far above
 * sp lie the interrupted registers. */
enum {
    ARCH_SIGNAL_REGISTERS_OFFSET = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs),
    ARCH_SIGNAL_CODE_SIZE = 8,
};

#define ARCH_TRUSTS_SIGNAL_CFI false

/* Which of those words holds a register, or the pc. */
static inline size_t arch_signal_word(size_t number)
{
    return number;
}

static inline bool arch_is_signal_code(const void *code)
{
    const uint32_t *instructions = code; /* mov x8, #__NR_rt_sigreturn; svc 0 */
    return instructions[0] == 0xd2801168 && instructions[1] == 0xd4000001;
}

enum { ARCH_JUMP_SIZE = 4, ARCH_CODE_ALIGNMENT = 4 };

/* Where this instruction leads if it is a long jump, or else zero. */
static inline uintptr_t arch_jump_target(uintptr_t at)
{
    uint32_t instruction = *(const uint32_t *)at;
    return instruction >> 26 == 5 ? at + ((int32_t)(instruction << 6) >> 4) : 0;
}

static inline bool arch_relocation_holds_address(uint32_t type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

static ALWAYS_INLINE bool arch_is_even_before_write(const uint32_t *word)
{
    return !(*word & 1);
}

static ALWAYS_INLINE bool arch_acquire_equals(const _Atomic uint64_t *word, uint64_t value)
{
    return __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE) == value;
}

enum { ARCH_LONGEST_CALL = 4 };

/* BL, or BLR with or without authentication. */
static inline bool arch_may_follow_call(uintptr_t at)
{
    uint32_t instruction = at % 4 ? 0 : ((const uint32_t *)at)[-1];
    return instruction >> 26 == 0x25 || (instruction & 0xfefff000) == 0xd63f0000;
}

static ALWAYS_INLINE uint32_t arch_order_of(uint32_t size)
{
    return __builtin_clz(size | 1);
}

static inline void arch_pause(void)
{
    __asm__ volatile("yield");
}

#endif

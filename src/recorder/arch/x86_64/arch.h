/* What the recorder needs to know of the CPU: x86-64. */
#ifndef RECORDER_ARCH_H
#define RECORDER_ARCH_H

#include "recorder/support/compiler.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

/* Registers have their DWARF numbers. */
enum { ARCH_FP = 6, ARCH_SP = 7, ARCH_PC = 16, ARCH_REGISTERS = 17 };

/* Whether the saved frame pointer and return address are a frame's topmost words. */
#define ARCH_FRAME_RECORD_ON_TOP true

/* The stack pointer of the function that called this one. */
#define ARCH_CALLER_SP() __builtin_dwarf_cfa()

/* Symbol versions. */
#define ARCH_FIRST_GLIBC "GLIBC_2.2.5"
#define ARCH_FIRST_GLIBC_WITH_THREAD_NAMES "GLIBC_2.12"

#define ARCH_VDSO_CLOCK "__vdso_clock_gettime"

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uintptr_t arch_strip_return_address(uintptr_t address)
{
    return address;
}

/* Stores the callee-saved registers and sp, and returns the pc at which they held. */
static ALWAYS_INLINE uintptr_t arch_capture_registers(uintptr_t registers[ARCH_REGISTERS])
{
    uintptr_t pc;
    __asm__ volatile("mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1)\n"
                     "mov %%r12, 96(%1); mov %%r13, 104(%1)\n"
                     "mov %%r14, 112(%1); mov %%r15, 120(%1)\n"
                     "1: lea 1b(%%rip), %0"
                     : "=a"(pc)
                     : "D"(registers)
                     : "memory");
    return pc;
}

/* musl's signal trampoline has no CFI, so it is known by its code. This far above sp lie the
 * interrupted registers. */
enum {
    ARCH_SIGNAL_REGISTERS_OFFSET = offsetof(ucontext_t, uc_mcontext.gregs),
    ARCH_SIGNAL_CODE_SIZE = 9,
};

#define ARCH_TRUSTS_SIGNAL_CFI true

/* Which of those words holds a register, or the pc. */
static inline size_t arch_signal_word(size_t number)
{
    static const uint8_t words[ARCH_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return words[number];
}

static inline bool arch_is_signal_code(const void *code)
{
    /* mov $__NR_rt_sigreturn, %rax; syscall */
    return __builtin_memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", ARCH_SIGNAL_CODE_SIZE) == 0;
}

enum { ARCH_JUMP_SIZE = 6, ARCH_CODE_ALIGNMENT = 1 };

/* Where these bytes would lead as a long jump, with or without a condition, or else zero. */
static inline uintptr_t arch_jump_target(uintptr_t at)
{
    const uint8_t *code = (const uint8_t *)at;
    unsigned opcode_size = code[0] == 0xe9 ? 1 : code[0] == 0x0f && code[1] >> 4 == 8 ? 2 : 0;
    int32_t distance;
    __builtin_memcpy(&distance, code + opcode_size, sizeof distance);
    return opcode_size ? at + opcode_size + sizeof distance + distance : 0;
}

static inline bool arch_relocation_holds_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* For a word that is about to be written. Merely reading it would cost a new page two faults. */
static ALWAYS_INLINE bool arch_is_even_before_write(uint32_t *word)
{
    bool is_even;
    __asm__ volatile("orl $0, %1\n\ttestb $1, %1" : "=@ccz"(is_even), "+m"(*word));
    return is_even;
}

/* Loads keep their order here. */
static ALWAYS_INLINE bool arch_acquire_equals(const _Atomic uint64_t *word, uint64_t value)
{
    bool is_equal;
    __asm__("cmp %2, %1" : "=@ccz"(is_equal) : "m"(*word), "r"(value) : "memory");
    return is_equal;
}

enum { ARCH_LONGEST_CALL = 7 }; /* Without prefixes. */

/* Whether the bytes before this address can be read as a call. */
static inline bool arch_may_follow_call(uintptr_t at)
{
    const uint8_t *code = (const uint8_t *)at;
    for (int size = 2; size <= ARCH_LONGEST_CALL; size++)
        if (code[-size] == 0xff && (code[1 - size] & 0x38) == 0x10)
            return true;
    return code[-5] == 0xe8;
}

/* A small number that sizes of one order share. Older CPUs run lzcnt as bsr, which serves too. */
static ALWAYS_INLINE uint32_t arch_order_of(uint32_t size)
{
    uint32_t order;
    __asm__("lzcnt %1, %0" : "=r"(order) : "r"(size) : "cc");
    return order;
}

static inline void arch_pause(void)
{
    __builtin_ia32_pause();
}

#endif

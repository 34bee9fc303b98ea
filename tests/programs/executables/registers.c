/* Fills every register, calls an allocator that changes only a few, and fails unless the rest are
 * as they were. MAKE and DROP name its two functions. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef MAKE
#define MAKE malloc
#define DROP free
#endif

#define QUOTED(name) #name
#define NAME(name) QUOTED(name)

enum { ROUNDS = 50, REPEATS = 6, SIZE = 16, MARK = 77 };

struct state {
    uint64_t words[32];
    _Alignas(64) uint8_t vectors[9216];
};

struct state before, after;
_Alignas(16) char arena[1 << 20];
char *arena_next = arena;
void (*callee)(void);
uint64_t wide_state;

void make(void) __asm__(NAME(MAKE));
void drop(void) __asm__(NAME(DROP));
void call_filled(void);

#define FUNCTION(name) ".globl " name "; .type " name ", %function; .balign 16\n" name ":\n"
#define END(name) ".size " name ", . - " name "\n"

#ifdef __x86_64__
#include <cpuid.h>

enum { WORDS = 14, ARGUMENT = 0, RESULT = 1, MARKED = 2 };

#define EACH_WORD(line)                                                                            \
    ".set at, 0; .irp r, rdi,rax,rdx,rbx,rcx,rsi,r8,r9,r10,r11,r12,r13,r14,r15\n" line             \
    "; .set at, at + 8; .endr\n"

// clang-format off
__asm__(".text\n"
        FUNCTION(NAME(MAKE)) ".cfi_startproc\n"
        "mov arena_next(%rip), %rax; lea 15(%rax,%rdi), %rdx; and $-16, %rdx\n"
        "mov %rdx, arena_next(%rip); mov $77, %edx; ret; .cfi_endproc\n" END(NAME(MAKE))
        FUNCTION(NAME(DROP)) ".cfi_startproc\n"
        "mov $77, %edx; ret; .cfi_endproc\n" END(NAME(DROP))
        /* Its call leaves the stack unaligned. */
        FUNCTION("call_filled") ".cfi_startproc\n"
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov wide_state(%rip), %eax; xor %edx, %edx; test %eax, %eax; jz 1f\n"
        "xrstor before+256(%rip); jmp 2f\n"
        "1: fxrstor before+256(%rip)\n"
        "2:" EACH_WORD("mov before+at(%rip), %\\r")
        "call *callee(%rip)\n"
        EACH_WORD("mov %\\r, after+at(%rip)")
        "mov wide_state(%rip), %eax; xor %edx, %edx; test %eax, %eax; jz 1f\n"
        "xsave after+256(%rip); jmp 2f\n"
        "1: fxsave after+256(%rip)\n"
        "2: pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        ".cfi_def_cfa rsp, 8; ret; .cfi_endproc\n" END("call_filled"));
// clang-format on

/* Makes a valid state, and marks the bytes that are registers. Some rounds have one upper half in
 * use, or none. */
static void lay_out_vectors(uint8_t *compared, int round)
{
    enum { XMM = 160, PRESENT = 512, UPPER_HALVES = 1 << 2 | 1 << 6 };
    unsigned a, b, c, d, enabled = 0;
    __cpuid(1, a, b, c, d);
    if (c & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
    wide_state = enabled & 0xe6;
    memset(before.vectors, 0, XMM);
    memset(before.vectors + XMM + 256, 0, PRESENT + 64 - XMM - 256);
    __asm__("fnstcw %0; stmxcsr %1" : "=m"(before.vectors[0]), "=m"(before.vectors[24]));
    before.vectors[PRESENT] = wide_state;
    memset(compared + XMM, 1, 256);
    for (int part = 2; part < 8; part++) {
        if (!(wide_state >> part & 1))
            continue;
        __cpuid_count(13, part, a, b, c, d);
        memset(compared + b, 1, a);
        if (UPPER_HALVES >> part & 1 && round >= 8)
            memset(before.vectors + b, 0, a);
        if (UPPER_HALVES >> part & 1 && round >= 18 && (round & 1) == (part == 2))
            before.vectors[b + (round - 18) / 2 * (a / 16) + round % (a / 16)] = 1;
    }
}
#else
#include <sys/auxv.h>

enum { WORDS = 27, ARGUMENT = 0, RESULT = 0, MARKED = 1 };

#define EACH_WORD(move)                                                                            \
    ".set at, 0; .irp r, "                                                                         \
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28\n" move                \
    " x\\r, [x16, at]; .set at, at + 8; .endr\n"
#define ALL "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define MORE ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define MOVE_ALL(move, state)                                                                      \
    "adrp x16, " state "; add x16, x16, :lo12:" state                                              \
    "\n" EACH_WORD(move) "add x16, x16, 256; adrp x17, wide_state; ldr x17, [x17, "                \
                         ":lo12:wide_state]; cbnz x17, 1f\n"                                       \
                         ".irp r, " ALL MORE "; " move " q\\r, [x16, 16*\\r]; .endr; b 2f\n"       \
                         "1: .irp r, " ALL "; " move                                               \
                         " p\\r, [x16, \\r, mul vl]; .endr; addvl x16, x16, 2\n"                   \
                         ".irp r, " ALL MORE "; " move " z\\r, [x16, \\r, mul vl]; .endr\n2:\n"
#define CALLERS(pair)                                                                              \
    pair " x19, x20, [sp, 16];" pair " x21, x22, [sp, 32];" pair " x23, x24, [sp, 48];" pair       \
         " x25, x26, [sp, 64];" pair " x27, x28, [sp, 80];" pair " d8, d9, [sp, 96];" pair         \
         " d10, d11, [sp, 112];" pair " d12, d13, [sp, 128];" pair " d14, d15, [sp, 144]\n"

// clang-format off
__asm__(".text; .arch_extension sve\n"
        FUNCTION(NAME(MAKE)) ".cfi_startproc\n"
        "adrp x16, arena_next; add x1, x0, 15; and x1, x1, -16\n"
        "ldr x0, [x16, :lo12:arena_next]; add x1, x0, x1; str x1, [x16, :lo12:arena_next]\n"
        "mov x1, 77; ret; .cfi_endproc\n" END(NAME(MAKE))
        FUNCTION(NAME(DROP)) ".cfi_startproc\n"
        "mov x1, 77; ret; .cfi_endproc\n" END(NAME(DROP))
        FUNCTION("call_filled") ".cfi_startproc\n"
        "stp x29, x30, [sp, -160]!\n"
        ".cfi_def_cfa_offset 160; .cfi_offset 29, -160; .cfi_offset 30, -152\n"
        "mov x29, sp\n" CALLERS("stp") MOVE_ALL("ldr", "before")
        "adrp x16, callee; ldr x16, [x16, :lo12:callee]; blr x16\n"
        MOVE_ALL("str", "after") CALLERS("ldp")
        "ldp x29, x30, [sp], 160; ret; .cfi_endproc\n" END("call_filled"));
// clang-format on

static void lay_out_vectors(uint8_t *compared, int round)
{
    (void)round;
    size_t length = 0;
    wide_state = getauxval(AT_HWCAP) & HWCAP_SVE;
    if (wide_state)
        __asm__("rdvl %0, 1" : "=r"(length));
    memset(compared, 1, wide_state ? 34 * length : 512);
}
#endif

static uint64_t call(void (*function)(void), uint64_t argument, int round)
{
    static uint8_t compared[sizeof before.vectors];
    static uint64_t noise = 1;
    for (size_t i = 0; i < sizeof before; i += sizeof noise) {
        noise = noise * 6364136223846793005 + 1442695040888963407;
        memcpy((char *)&before + i, &noise, sizeof noise);
    }
    lay_out_vectors(compared, round);
    before.words[ARGUMENT] = argument;
    callee = function;
    call_filled();
    before.words[MARKED] = MARK;
    if (function == make)
        before.words[RESULT] = (uintptr_t)arena_next - SIZE;
    for (size_t i = 0; i < WORDS; i++)
        if (before.words[i] != after.words[i])
            exit(printf("round %d changed register %zu\n", round, i) > 0);
    for (size_t i = 0; i < sizeof compared; i++)
        if (compared[i] && before.vectors[i] != after.vectors[i])
            exit(printf("round %d changed byte %zu of the vectors\n", round, i) > 0);
    return after.words[RESULT];
}

/* Each depth is a new stack, for which the recorder does its slowest work, and then its quickest.
 */
static __attribute__((noinline)) void descend(int round)
{
    for (volatile int i = 0; i < REPEATS; i++)
        call(drop, call(make, SIZE, round), round);
    call(make, SIZE, round);
    if (round + 1 < ROUNDS)
        descend(round + 1);
}

int main(void)
{
    descend(0);
    return 0;
}

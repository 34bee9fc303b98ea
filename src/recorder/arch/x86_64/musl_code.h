/* What only musl's machine code can tell: x86-64. */
#ifndef RECORDER_MUSL_CODE_H
#define RECORDER_MUSL_CODE_H

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

#include <ucontext.h>

enum { ARCH_DIRECT_CALL_SIZE = 5 };

/* Where these bytes would lead as a direct call, or else zero. */
static inline uintptr_t arch_call_target(uintptr_t at)
{
    int32_t distance;
    __builtin_memcpy(&distance, (const void *)(at + 1), sizeof distance);
    return *(const uint8_t *)at == 0xe8 ? at + ARCH_DIRECT_CALL_SIZE + distance : 0;
}

/* Makes the code of a direct call from `at`. Fails if the target is out of reach. */
static inline bool arch_encode_call(uint8_t *code, uintptr_t at, uintptr_t target)
{
    int64_t distance = (int64_t)(target - at - ARCH_DIRECT_CALL_SIZE);
    code[0] = 0xe8;
    __builtin_memcpy(code + 1, &distance, sizeof(int32_t));
    return distance == (int32_t)distance;
}

static inline bool arch_code_is(uintptr_t at, const char *bytes, size_t size)
{
    return at && os_range_readable(at, size) &&
           __builtin_memcmp((const void *)at, bytes, size) == 0;
}

/* Every cancellation point goes through one function, which calls a routine in assembly and then
 * asks whether the call was close(). Returns the register that it compares, as instructions number
 * them, or -1 if `at` is not that call. */
static inline int arch_musl_number_register(uintptr_t at)
{
    enum { REACH = 32 };
    static const char routine[] = "\x8b\x07\x85\xc0"; /* mov (%rdi), %eax; test %eax, %eax */
    if (!os_range_readable(at, REACH + 4) ||
        !arch_code_is(arch_call_target(at), routine, sizeof routine - 1))
        return -1;
    for (const uint8_t *code = (const uint8_t *)at + ARCH_DIRECT_CALL_SIZE;
         code < (const uint8_t *)at + REACH; code++)
        if ((code[0] | 1) == 0x49 && code[1] == 0x83 && code[2] >= 0xf8 && code[3] == SYS_close)
            return (code[0] & 1) << 3 | (code[2] & 7);
    return -1;
}

/* With cancellation disabled the function makes the call itself, from the same register. */
static inline int arch_musl_number_register_near(uintptr_t pc)
{
    enum { FUNCTION_SIZE = 192, ARGUMENTS_SIZE = 32 };
    if (!os_range_readable(pc - FUNCTION_SIZE, 2 * (size_t)FUNCTION_SIZE))
        return -1;
    int found = -1;
    for (uintptr_t at = pc - FUNCTION_SIZE; at < pc + FUNCTION_SIZE && found < 0; at++)
        if (*(const uint8_t *)at == 0xe8)
            found = arch_musl_number_register(at);
    const char move[] = {found & 8 ? 0x4c : 0x48, (char)0x89, (char)(0xc0 | (found & 7) << 3)};
    for (uintptr_t at = pc - ARGUMENTS_SIZE; at < pc && found >= 0; at++)
        if (__builtin_memcmp((const void *)at, move, sizeof move) == 0)
            return found;
    return -1;
}

/* The number of the system call that has just returned to a cancellation point, if it is one. */
static inline uint64_t arch_musl_call_number(const ucontext_t *context)
{
    static const char end[] = "\x4c\x89\x5c\x24\x08\x0f\x05"; /* mov %r11, 8(%rsp); syscall */
    static const int8_t preserved[16] = {[3] = REG_RBX,  [5] = REG_RBP,  [12] = REG_R12,
                                         [13] = REG_R13, [14] = REG_R14, [15] = REG_R15};
    const greg_t *registers = context->uc_mcontext.gregs;
    uintptr_t pc = registers[REG_RIP];
    int found = arch_code_is(pc - (sizeof end - 1), end, sizeof end - 1)
                    ? arch_musl_number_register(*(const uintptr_t *)registers[REG_RSP] -
                                                ARCH_DIRECT_CALL_SIZE)
                    : arch_musl_number_register_near(pc);
    return found >= 0 && preserved[found] ? (uint64_t)registers[preserved[found]]
                                          : HOLD_UNKNOWN_CALL;
}

#endif

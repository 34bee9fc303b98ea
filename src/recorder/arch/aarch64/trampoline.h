/* Writes the machine code of a patch: the jump, the gate that it leads to, and the trampoline.
 *
 * At a function's entry x16 and x17 are free, since the linker's own veneers use them.
 */
#ifndef RECORDER_TRAMPOLINE_H
#define RECORDER_TRAMPOLINE_H

#include "ledger/plan_layout.h"

#include <stdbool.h>
#include <string.h>

enum { TRAMPOLINE_JUMP_SIZE = PLAN_JUMP_AARCH64, TRAMPOLINE_GATE_SIZE = 16, TRAMPOLINE_SIZE = 64 };

/* How far a jump reaches. */
#define TRAMPOLINE_REACH (UINT64_C(1) << 27)

enum { SCRATCH = 16, LINK = 30 };

struct emitter {
    uint32_t *at;
    uint64_t *literals; /* Grows down from the end. */
};

static inline int64_t signed_field(uint32_t instruction, unsigned shift, unsigned bits)
{
    return (int64_t)((uint64_t)(instruction >> shift) << (64 - bits)) >> (64 - bits);
}

static inline void emit_load(struct emitter *code, uint32_t opcode, const void *from)
{
    uint32_t words = (uint32_t)((const uint32_t *)from - code->at) & 0x7ffff;
    *code->at++ = opcode | words << 5;
}

static inline void emit_constant(struct emitter *code, unsigned to, uint64_t value)
{
    *--code->literals = value;
    emit_load(code, 0x58000000 | to, code->literals); /* ldr */
}

static inline bool trampoline_can_jump(uintptr_t from, uintptr_t to)
{
    return to - from + TRAMPOLINE_REACH < 2 * TRAMPOLINE_REACH;
}

static inline void trampoline_write_jump(uintptr_t from, uintptr_t to)
{
    *(uint32_t *)from = 0x14000000 | ((to - from) >> 2 & 0x3ffffff);
}

/* The far form is a return, which needs no landing pad. */
static inline void emit_jump(struct emitter *code, uintptr_t target)
{
    if (trampoline_can_jump((uintptr_t)code->at, target)) {
        trampoline_write_jump((uintptr_t)code->at++, target);
    } else {
        emit_constant(code, SCRATCH, target);
        *code->at++ = 0xd65f0000 | SCRATCH << 5;
    }
}

/* Goes to *hook, with any *context in the first floating-point argument. */
static inline void trampoline_write_gate(void *gate, void *const *hook, const void *const *context)
{
    struct emitter code = {.at = gate};
    if (context)
        emit_load(&code, 0x5c000000, context); /* ldr d0 */
    emit_load(&code, 0x58000000 | SCRATCH, hook);
    *code.at = 0xd61f0000 | SCRATCH << 5; /* br */
}

/* Goes to *hook with *context in x17. */
static inline void trampoline_write_keeping_gate(void *gate, void *const *hook,
                                                 const void *const *context)
{
    struct emitter code = {.at = gate};
    emit_load(&code, 0x58000000 | (SCRATCH + 1), context);
    trampoline_write_gate(code.at, hook, NULL);
}

/* The branch keeps its condition, and leads over the way back to a jump to its target. */
static inline void emit_branch(struct emitter *code, uint32_t instruction, unsigned bits,
                               uintptr_t from)
{
    uint32_t *branch = code->at++, mask = ((1U << bits) - 1) << 5;
    emit_jump(code, from + sizeof instruction);
    *branch = (instruction & ~mask) | (uint32_t)(code->at - branch) << 5;
    emit_jump(code, from + 4 * signed_field(instruction, 5, bits));
}

/* The same load, from an address in a register. */
static inline bool emit_literal_load(struct emitter *code, uint32_t instruction, uintptr_t from)
{
    static const uint32_t loads[2][4] = {{0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000},
                                         {0xbd400000, 0xfd400000, 0x3dc00000, 0}};
    uint32_t load = loads[instruction >> 26 & 1][instruction >> 30];
    emit_constant(code, SCRATCH, from + 4 * signed_field(instruction, 5, 19));
    *code->at++ = load | SCRATCH << 5 | (instruction & 31);
    return load != 0;
}

/* Writes code that does what the displaced instruction at `from` does, and goes on after it. */
static inline bool trampoline_write(void *trampoline, const struct plan_patch *patch,
                                    uintptr_t from)
{
    struct emitter code = {trampoline, (uint64_t *)((char *)trampoline + TRAMPOLINE_SIZE)};
    uint32_t instruction;
    memcpy(&instruction, patch->bytes, sizeof instruction);
    bool is_sound = patch->size == sizeof instruction && from % sizeof instruction == 0;
    if ((instruction & 0x7c000000) == 0x14000000) { /* b and bl */
        if (instruction >> 31)
            emit_constant(&code, LINK, from + sizeof instruction);
        emit_jump(&code, from + 4 * signed_field(instruction, 0, 26));
    } else if ((instruction & 0xff000000) == 0x54000000 ||
               (instruction & 0x7e000000) == 0x34000000) { /* b.cond, cbz and cbnz */
        emit_branch(&code, instruction, 19, from);
    } else if ((instruction & 0x7e000000) == 0x36000000) { /* tbz and tbnz */
        emit_branch(&code, instruction, 14, from);
    } else if ((instruction & 0x1f000000) == 0x10000000) { /* adr and adrp */
        int64_t distance = signed_field(instruction, 5, 19) * 4 + (instruction >> 29 & 3);
        emit_constant(&code, instruction & 31,
                      instruction >> 31 ? (from & -4096UL) + distance * 4096 : from + distance);
    } else if ((instruction & 0x3b000000) == 0x18000000) {
        is_sound &= emit_literal_load(&code, instruction, from);
    } else {
        *code.at++ = instruction;
    }
    emit_jump(&code, from + sizeof instruction);
    return is_sound;
}

static inline void trampoline_flush(uintptr_t start, uintptr_t end)
{
    __builtin___clear_cache((char *)start, (char *)end);
}

#endif

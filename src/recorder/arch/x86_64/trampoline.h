/* Writes the machine code of a patch: the jump, the gate that it leads to, and the trampoline. */
#ifndef RECORDER_TRAMPOLINE_H
#define RECORDER_TRAMPOLINE_H

#include "ledger/plan_layout.h"

#include <stdbool.h>
#include <string.h>

enum { TRAMPOLINE_JUMP_SIZE = PLAN_JUMP_X86_64, TRAMPOLINE_GATE_SIZE = 16, TRAMPOLINE_SIZE = 64 };

/* How far a jump reaches. */
#define TRAMPOLINE_REACH (UINT64_C(1) << 31)

struct emitter {
    uint8_t *at;
    bool failed;
};

static inline void emit(struct emitter *code, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes an address for any number
        *code->at++ = ((const uint8_t *)bytes)[i];
}

/* `after` is how many of the instruction's bytes follow the distance. */
static inline void emit_distance(struct emitter *code, uintptr_t target, size_t after)
{
    int64_t distance = (int64_t)(target - ((uintptr_t)code->at + sizeof(int32_t) + after));
    code->failed |= distance != (int32_t)distance;
    emit(code, &distance, sizeof(int32_t));
}

static inline void emit_jump(struct emitter *code, uintptr_t target)
{
    emit(code, "\xe9", 1);
    emit_distance(code, target, 0);
}

static inline bool trampoline_can_jump(uintptr_t from, uintptr_t to)
{
    int64_t distance = (int64_t)(to - from - TRAMPOLINE_JUMP_SIZE);
    return distance == (int32_t)distance;
}

static inline void trampoline_write_jump(uintptr_t from, uintptr_t to)
{
    emit_jump(&(struct emitter){.at = (uint8_t *)from}, to);
}

/* Goes to *hook, with any *context in the first floating-point argument. */
static inline void trampoline_write_gate(void *gate, void *const *hook, const void *const *context)
{
    struct emitter code = {.at = gate};
    if (context) {
        emit(&code, "\xf3\x0f\x7e\x05", 4); /* movq context(%rip), %xmm0 */
        emit_distance(&code, (uintptr_t)context, 0);
    }
    emit(&code, "\xff\x25", 2); /* jmp *hook(%rip) */
    emit_distance(&code, (uintptr_t)hook, 0);
}

/* Goes to *hook with *context pushed, and changes no register. */
static inline void trampoline_write_keeping_gate(void *gate, void *const *hook,
                                                 const void *const *context)
{
    struct emitter code = {.at = gate};
    emit(&code, "\xff\x35", 2); /* push context(%rip) */
    emit_distance(&code, (uintptr_t)context, 0);
    trampoline_write_gate(code.at, hook, NULL);
}

static inline bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); /* rdsspq, or a nop */
    return pointer != 0;
}

/* The callee returns to the function itself, where unwinders find their rules. */
static inline void emit_call(struct emitter *code, uintptr_t target, bool is_slot, uintptr_t back)
{
    code->failed |= has_shadow_stack();
    emit(code, "\xff\x35\x06\x00\x00\x00", 6);        /* push 6(%rip) */
    emit(code, is_slot ? "\xff\x25" : "\x90\xe9", 2); /* jmp *target(%rip), or nop and jmp */
    emit_distance(code, target, 0);
    emit(code, &back, sizeof back);
}

static inline bool is_call(struct plan_step step)
{
    return step.fixup == PLAN_FIXUP_CALL32 || step.fixup == PLAN_FIXUP_CALL_SLOT;
}

/* `end` is where the instruction ended before it moved. */
static inline void emit_step(struct emitter *code, struct plan_step step, const uint8_t *bytes,
                             uintptr_t end)
{
    int32_t distance = 0;
    size_t after = (size_t)step.size - step.operand - sizeof distance;
    if (step.fixup == PLAN_FIXUP_NONE) {
        emit(code, bytes, step.size);
    } else if (step.fixup == PLAN_FIXUP_REL32 && after < step.size) {
        memcpy(&distance, bytes + step.operand, sizeof distance);
        emit(code, bytes, step.operand);
        emit_distance(code, end + distance, after);
        emit(code, bytes + step.size - after, after);
    } else if (step.fixup == PLAN_FIXUP_JUMP8) {
        emit_jump(code, end + (int8_t)bytes[step.size - 1]);
    } else if (step.fixup == PLAN_FIXUP_BRANCH8 && step.size >= 2) {
        emit(code, (uint8_t[]){0x0f, 0x80 | (bytes[step.size - 2] & 0xf)}, 2);
        emit_distance(code, end + (int8_t)bytes[step.size - 1], 0);
    } else if (is_call(step) && step.size > sizeof distance) {
        memcpy(&distance, bytes + step.size - sizeof distance, sizeof distance);
        emit_call(code, end + distance, step.fixup == PLAN_FIXUP_CALL_SLOT, end);
    } else {
        code->failed = true;
    }
}

/* Writes code that does what the displaced instructions at `from` do, and goes on after them. */
static inline bool trampoline_write(void *trampoline, const struct plan_patch *patch,
                                    uintptr_t from)
{
    struct emitter code = {.at = trampoline};
    emit(&code, "\xf3\x0f\x1e\xfa", 4); /* endbr64 */
    size_t done = 0;
    for (size_t i = 0; i < patch->step_count; i++) {
        struct plan_step step = patch->steps[i];
        if (!step.size || done + step.size > patch->size ||
            (is_call(step) && done + step.size != patch->size))
            return false;
        emit_step(&code, step, patch->bytes + done, from + done + step.size);
        done += step.size;
    }
    emit_jump(&code, from + patch->size);
    return !code.failed;
}

static inline void trampoline_flush(uintptr_t start, uintptr_t end)
{
    (void)start;
    (void)end;
}

#endif

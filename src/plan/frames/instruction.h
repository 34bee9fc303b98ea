/* What one instruction does to a stack frame, in terms that suit both CPUs. */
#ifndef PLAN_FRAMES_INSTRUCTION_H
#define PLAN_FRAMES_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The registers that a function keeps for its caller are those below FRAME_KEPT. */
enum { FRAME_FP, FRAME_RETURN, FRAME_KEPT = 12, FRAME_SP = FRAME_KEPT, FRAME_OTHER };

enum frame_flow {
    FLOW_UNKNOWN, /* The bytes could not be decoded. */
    FLOW_ON,
    FLOW_PADDING,
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
};

enum frame_action {
    ACTION_NONE,
    ACTION_STORE,    /* `registers` go to the two words at `base` plus `offset`. */
    ACTION_LOAD,     /* They come from there. */
    ACTION_POINT_FP, /* The frame pointer becomes `base` plus `offset`. */
    ACTION_PROBE, /* A whole loop that lowers sp a page at a time. No one rule holds within it. */
};

struct frame_instruction {
    /* For a call or a jump, how far away its target is, or the word that holds it, or else zero. */
    int32_t offset;
    int32_t sp_offset; /* With `moves_sp`, sp becomes `base` plus this. */
    uint16_t written;  /* A bit for each register that gets a value which is not followed. */
    uint8_t size, flow, action, base, registers[2];
    bool moves_sp;
};

struct frame_cpu {
    /* `code_size` is about how much will be decoded. Returns NULL on failure. */
    void *(*create)(size_t code_size);
    void (*destroy)(void *decoder);
    /* It may look at any of the `size` bytes. The result's size is never zero. */
    struct frame_instruction (*decode)(void *decoder, const uint8_t *code, size_t size, size_t at);
    /* A quick look at the bytes. False if they are surely data, or make next to no calls. */
    bool (*may_call)(const uint8_t *code, size_t size);
    uint8_t kept_count, least_size;
    uint8_t pushed_by_call;             /* In bytes. Zero if there is a link register. */
    uint8_t dwarf_numbers[FRAME_OTHER]; /* Of the kept registers and sp. */
};

extern const struct frame_cpu frame_cpu_x86_64, frame_cpu_aarch64;

#endif

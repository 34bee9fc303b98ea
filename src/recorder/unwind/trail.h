/* A thread's latest stack, root first, with its witnesses: the stack words that the unwind
 * depended on. While a frame's witnesses hold, everything above it is as it was.
 */
#ifndef RECORDER_UNWIND_TRAIL_H
#define RECORDER_UNWIND_TRAIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The registers of a frame that is making a call. `pc` keeps any authentication bits. */
struct position {
    uintptr_t pc, sp, fp;
};

/* A frame that has just been unwound, and where its caller's registers were found. */
struct step {
    struct position at;
    const uintptr_t *return_slot, *fp_slot, *cfa_slot; /* NULL if not read. */
    uint32_t frame;
    bool uses_fp, caller_sp_uses_fp;
};

struct witness {
    const uintptr_t *slot;
    uintptr_t value;
};

struct trail_frame {
    struct position at;
    uint32_t frame, stack;
    uint32_t place;         /* The stack's, in the tree of sites. */
    uint16_t witness_count; /* Those that prove the frames above. */
    bool needs_fp;          /* This frame, or one above it, is found through `at.fp`. */
};

struct trail {
    struct trail_frame *frames; /* Element zero stands above the root. */
    struct witness *witnesses;
    struct step *steps;     /* Of the unwind in progress, leaf first. */
    struct step *steps_end; /* Of their room, or of the most that a stack may have. */
    size_t depth;
    size_t interned_depth; /* Frames up to here have their `stack`. */
    bool witnessed;        /* Otherwise the trail proves nothing. */
    size_t frame_capacity, witness_capacity, step_capacity;
};

bool trail_init(struct trail *trail);
void trail_deinit(struct trail *trail);

bool trail_grow_steps(struct trail *trail);

/* Returns room for a step, or NULL for lack of memory. */
static inline struct step *trail_step(struct trail *trail, size_t index)
{
    return index < trail->step_capacity || trail_grow_steps(trail) ? &trail->steps[index] : NULL;
}

/* Keeps the first `kept` frames and adds the steps below them. Fails for lack of memory. */
bool trail_extend(struct trail *trail, size_t kept, size_t step_count, bool witnessed);

static inline const struct trail_frame *trail_leaf(const struct trail *trail)
{
    return &trail->frames[trail->depth];
}

#endif

/* A thread's latest Python stack, root first. It reads the interpreter's frames as plain structs.
 *
 * A frame is as it was while its link and its position are unchanged. Links are checked from the
 * leaf outwards, so each frame read is one that a full walk would read too.
 */
#ifndef RECORDER_PYTHON_TRAIL_H
#define RECORDER_PYTHON_TRAIL_H

#include "ledger/layout.h"
#include "recorder/python/interpreter.h"

/* What tells one position from another. Callers pass a constant, and get code of their own. */
enum python_frames {
    FRAMES_3_9,  /* A code object and an index. */
    FRAMES_3_11, /* An address, and whether the frame is an entry. */
    FRAMES_3_12, /* An address. */
};

enum { PYTHON_DEPTH_BITS = 10, PYTHON_TRAIL_DEPTH = LEDGER_MAX_DEPTH - 1 };

struct python_step {
    uintptr_t frame, position;
    uintptr_t code;        /* Before 3.11. */
    uint32_t stack, place; /* The stack that ends here, and its place in the tree. */
};

/* Its pages are touched only as far as they are used. */
struct python_trail {
    size_t depth;
    size_t interned_depth; /* Steps up to here have their position and their stack. */
    uint16_t depths[1 << PYTHON_DEPTH_BITS]; /* By a frame's address: where it last stood. */
    struct python_step steps[PYTHON_TRAIL_DEPTH + 1]; /* Element zero stands above the root. */
    uintptr_t fresh[PYTHON_TRAIL_DEPTH];              /* Of the walk in progress, leaf first. */
};

/* For a zeroed trail. No link leads to an odd address, so a check needs no test for the root. */
static inline void python_trail_init(struct python_trail *trail)
{
    trail->steps[0].frame = 1;
}

static ALWAYS_INLINE uintptr_t python_position(uintptr_t frame, const struct python_layout *layout,
                                               enum python_frames kind)
{
    /* An instruction's address is even. */
    return python_word(frame, layout->frame.position) +
           (kind == FRAMES_3_11 ? python_byte(frame, layout->frame.is_entry) : 0);
}

static ALWAYS_INLINE uint16_t *python_trail_slot(struct python_trail *trail, uintptr_t frame)
{
    return &trail->depths[frame * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PYTHON_DEPTH_BITS)];
}

/* The steps below this depth lose their stacks. */
static ALWAYS_INLINE void python_trail_forget(struct python_trail *trail, size_t depth)
{
    trail->interned_depth = depth < trail->interned_depth ? depth : trail->interned_depth;
}

/* Returns the innermost step whose frame does not link to the step above, as the root's never does.
 */
static ALWAYS_INLINE const struct python_step *python_trail_check(struct python_trail *trail,
                                                                  const struct python_step *step,
                                                                  enum python_frames kind)
{
    enum { UNROLLED = 8 };
    const struct python_layout layout = interpreter.layout;
    for (uintptr_t frame = step->frame;; step -= UNROLLED) {
#pragma GCC unroll UNROLLED
        for (int i = 0; i > -UNROLLED; i--) {
            if (UNLIKELY(
                    python_position(frame, &layout, kind) != step[i].position ||
                    (kind == FRAMES_3_9 && python_word(frame, layout.frame.code) != step[i].code)))
                python_trail_forget(trail, step + i - 1 - trail->steps);
            uintptr_t previous = python_word(frame, layout.frame.previous);
            /* Taking the next frame from the trail lets its loads start before this one ends. */
            frame = step[i - 1].frame;
            if (UNLIKELY(previous != frame))
                return step + i;
            OPAQUE(frame);
        }
    }
}

/* Makes it the stack whose innermost frame is `frame`, which may be zero. */
static ALWAYS_INLINE void python_trail_follow(struct python_trail *trail, uintptr_t frame,
                                              enum python_frames kind)
{
    size_t fresh = 0;
    size_t kept = 0;
    while (LIKELY(frame && fresh < PYTHON_TRAIL_DEPTH)) {
        size_t met = *python_trail_slot(trail, frame);
        if (met > trail->depth || trail->steps[met].frame != frame ||
            met + fresh > PYTHON_TRAIL_DEPTH) {
            trail->fresh[fresh++] = frame;
            frame = python_word(frame, interpreter.layout.frame.previous);
            continue;
        }
        const struct python_step *last = python_trail_check(trail, &trail->steps[met], kind);
        frame = python_word(last->frame, interpreter.layout.frame.previous);
        if (LIKELY(!frame && last == &trail->steps[1])) {
            kept = met;
            break;
        }
        for (const struct python_step *step = &trail->steps[met]; step >= last; step--)
            trail->fresh[fresh++] = step->frame;
    }
    python_trail_forget(trail, kept);
    trail->depth = kept + fresh;
    while (fresh) {
        trail->steps[++kept].frame = frame = trail->fresh[--fresh];
        *python_trail_slot(trail, frame) = kept;
    }
}

#endif

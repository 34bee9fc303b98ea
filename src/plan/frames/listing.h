/* Decodes stretches of code from end to end, and notes how their instructions refer to each other.
 * It needs no symbols. */
#ifndef PLAN_FRAMES_LISTING_H
#define PLAN_FRAMES_LISTING_H

#include "plan/frames/instruction.h"

#include <glib.h>

struct stretch {
    uint32_t address, size;
    const uint8_t *code;
};

/* What follows a call. A compiler puts anything at all after one that does not return. */
enum sequel {
    SEQUEL_PLAIN,   /* Nothing suggests that it is not where the call returns to. */
    SEQUEL_SHARED,  /* It is reached in another way too, or comes after padding. */
    SEQUEL_SUSPECT, /* Elsewhere, the same callee does not return. */
    SEQUEL_NONE,
};

struct line {
    struct frame_instruction instruction;
    uint32_t address;
    uint32_t target; /* The line that it calls or jumps to, or zero. */
    uint8_t sequel;
    bool is_called, is_label;
};

/* The first line, and one after each stretch, have no size and FLOW_UNKNOWN. */
struct listing {
    const struct frame_cpu *cpu;
    struct line *lines;
    uint32_t count;
};

/* The stretches are sorted and apart. */
void listing_init(struct listing *listing, const struct frame_cpu *cpu,
                  const struct stretch *stretches, size_t count);
void listing_deinit(struct listing *listing);

#endif

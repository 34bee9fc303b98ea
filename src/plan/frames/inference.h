/* Works out the state of the frame before each instruction of a listing, or leaves it unknown.
 *
 * States flow from the functions that are called. All else is a guess: that a call returns, that
 * code which nothing refers to is a case of a switch, or that it starts a function. Each guess is
 * followed to its ends, and undone unless the code there bears it out.
 */
#ifndef PLAN_FRAMES_INFERENCE_H
#define PLAN_FRAMES_INFERENCE_H

#include "plan/frames/listing.h"
#include "plan/frames/state.h"

struct inference {
    struct listing listing;
    uint32_t *state_ids; /* By line. Zero means unknown. */
    GArray *states;      /* struct frame_state */
};

/* Its time grows no faster than the code, whatever the bytes are. */
void inference_init(struct inference *inference, const struct frame_cpu *cpu,
                    const struct stretch *stretches, size_t count);
void inference_deinit(struct inference *inference);

enum { FRAME_SAME = 0, FRAME_UNDEFINED = 1 };

/* A row of call frame information. */
struct frame_rule {
    int32_t cfa_base, cfa_offset; /* FRAME_SP or FRAME_FP, and what to add to it. */
    int32_t places[FRAME_KEPT];   /* A slot, FRAME_SAME or FRAME_UNDEFINED. */
};

/* The rule that holds from the line's first byte to its last, if one is known. */
bool inference_rule(const struct inference *inference, uint32_t line, struct frame_rule *rule);

#endif

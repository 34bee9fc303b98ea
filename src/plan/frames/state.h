/* What is known of a frame before one instruction. Offsets are in bytes from the CFA, which is the
 * value that sp had before the call. */
#ifndef PLAN_FRAMES_STATE_H
#define PLAN_FRAMES_STATE_H

#include "plan/frames/instruction.h"

enum { FRAME_UNKNOWN = INT32_MIN };

/* It has no padding, so memcmp() compares two. */
struct frame_state {
    int32_t sp;
    int32_t slots[FRAME_KEPT]; /* Where the caller's values are saved, or zero. */
    uint16_t intact;           /* A bit for each register that still holds the caller's value. */
    bool has_record : 1;       /* fp points to its own slot, with the return address above it. */
    /* It has made a call as the ABI says. So the next must find sp as well aligned, and the link
     * register holds nothing worth saving until it is written. */
    bool has_called : 1;
    uint16_t unused : 14;
};

struct frame_state frame_state_at_entry(const struct frame_cpu *cpu);

/* Whether a return or a tail call would be right here. */
bool frame_state_is_undone(const struct frame_state *state, const struct frame_cpu *cpu);

/* Whether a call from here has no caller to unwind to: sp is above the frame, as when clone()
 * has put a thread on its new stack. */
bool frame_state_is_root(const struct frame_state *state, const struct frame_cpu *cpu);

/* Whether a register is saved but not yet changed. Code that is wrongly given such a state may
 * never contradict it. */
bool frame_state_has_idle_slot(const struct frame_state *state);

/* Returns false if no sound function could run the instruction in that state. */
bool frame_state_step(struct frame_state *state, const struct frame_cpu *cpu,
                      const struct frame_instruction *instruction);

/* Keeps what holds on both paths. Returns false if no one rule could serve both. */
bool frame_state_merge(struct frame_state *state, const struct frame_state *other);

#endif

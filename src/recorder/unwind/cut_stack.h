/* Shortens a stack to its innermost frames, under a marker, for when the ledger's load is full. */
#ifndef RECORDER_UNWIND_CUT_STACK_H
#define RECORDER_UNWIND_CUT_STACK_H

#include "ledger/layout.h"
#include "recorder/unwind/trail.h"

/* A zeroed one is ready. Its trail has only the frames' ids. */
struct cut_stack {
    struct trail trail;
    struct trail_frame frames[1 + 1 + LEDGER_LONGEST_CUT];
};

/* Keeps at most LEDGER_LONGEST_CUT frames. A stack that is no deeper than `kept` gets no marker. */
struct trail *cut_stack_fill(struct cut_stack *cut, const struct trail *whole, uint32_t kept,
                             uint32_t marker);

#endif

/* A thread's latest Python stack, root first. It reads the interpreter's frames as plain structs.
 *
 * A frame is as it was while its link, its position and one more word are unchanged. Links are
 * checked from the leaf outwards, so each frame read is one that a full walk would read too.
 */
#ifndef RECORDER_PYTHON_TRAIL_H
#define RECORDER_PYTHON_TRAIL_H

#include "recorder/accounting/site_tree.h"
#include "recorder/python/code.h"

enum { PYTHON_DEPTH_BITS = 10, PYTHON_PLACE_BITS = 12 };

struct python_step {
    uintptr_t frame, position;
    uintptr_t detail;      /* Before 3.11 its code, and in 3.11 whether it is an entry. */
    uint32_t stack, place; /* The stack that ends here, and its place in the tree. */
};

struct known_place {
    uintptr_t code;
    uint32_t offset_and_entry, incarnation, frame;
};

/* Its pages are touched only as far as they are used. */
struct python_trail {
    size_t depth;
    size_t interned_depth;                   /* Steps up to here have their stack. */
    uint32_t deaths;                         /* The interpreter's, when they got it. */
    uint16_t depths[1 << PYTHON_DEPTH_BITS]; /* By a frame's address: where it last stood. */
    struct known_place places[1 << PYTHON_PLACE_BITS];
    struct python_step steps[LEDGER_MAX_DEPTH + 1]; /* Element zero stands above the root. */
    uintptr_t fresh[LEDGER_MAX_DEPTH];              /* Of the walk in progress, leaf first. */
};

/* Makes it the stack whose innermost frame is `leaf`, which may be zero. */
void python_trail_follow(struct python_trail *trail, uintptr_t leaf);

/* Where the frame at a depth stands. Frames that Python's own tracebacks skip have no code. */
struct python_place python_trail_place(const struct python_trail *trail, size_t depth);

#endif

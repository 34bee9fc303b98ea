/* What one thread remembers of Python's stacks, so that it need not look them up again. */
#ifndef RECORDER_PYTHON_CACHES_H
#define RECORDER_PYTHON_CACHES_H

#include "recorder/python/trail.h"

enum { PLACE_BITS = 11, SHORTCUT_BITS = 12, PYTHON_CUT_ROOM = 2 * LEDGER_LONGEST_CUT + 1 };

struct known_place {
    uintptr_t code;
    uint32_t offset_and_entry, incarnation, frame;
};

/* Where a frame leads from its caller's stack: to a site if there is a `native`, or else to a
 * stack. It holds until any code object dies. */
struct shortcut {
    uintptr_t address; /* The frame's position or, before 3.11, its code. */
    uint32_t detail;   /* Its owner, or its position. */
    uint32_t deaths;
    uint32_t caller, native;
    uint32_t id, place;
};

struct python_caches {
    struct shortcut shortcuts[1 << SHORTCUT_BITS];
    struct known_place places[1 << PLACE_BITS];
    uint32_t deaths; /* The interpreter's, when the trail was last followed. */
    struct python_trail trail;
    uint32_t cut[PYTHON_CUT_ROOM]; /* The frames of a stack that is being cut, leaf first. */
};

#endif

/* How a ledger keeps an image's calls one by one, under LEDGER_OPTION_EVENTS.
 *
 * They lie in a list of segments from ledger_image.first_event_segment. A record is a byte for the
 * call, a byte of flags, and then these varints:
 *
 *   the thread's id                      with LEDGER_EVENT_OTHER_THREAD
 *   the time, less that of the record before
 *   the site, of which only the stack matters
 *   the old block and its size           with LEDGER_EVENT_HAS_OLD
 *   the new block                        with LEDGER_EVENT_HAS_BLOCK
 *   the size that was asked for
 *
 * An address is stored less the one before, in zigzag form. Each segment starts again from zeros.
 */
#ifndef LEDGER_EVENT_LAYOUT_H
#define LEDGER_EVENT_LAYOUT_H

#include "ledger/layout.h"

#include <stdbool.h>

enum {
    LEDGER_EVENT_MAX_BYTES = 2 + 7 * 10,
    LEDGER_EVENT_LARGEST_SEGMENT = 256 << 10,
    /* For all images together. Events never take more than half of a smaller ledger either. */
    LEDGER_EVENTS_MAX_BYTES = 1 << 30,
};

/* The calls that only events name. */
#define LEDGER_EVENT_CALLS(X)                                                                      \
    X(FREE, "free")                                                                                \
    X(CFREE, "cfree")                                                                              \
    X(MUNMAP, "munmap")                                                                            \
    X(MLOCK, "mlock")                                                                              \
    X(MUNLOCK, "munlock")                                                                          \
    X(MLOCKALL, "mlockall")                                                                        \
    X(MUNLOCKALL, "munlockall")

#define LEDGER_EVENT_ENUMERATOR(name, text) LEDGER_EVENT_##name,
enum ledger_event_call {
    LEDGER_EVENT_CALLS_FOLLOW = LEDGER_CALL_COUNT - 1,
    LEDGER_EVENT_CALLS(LEDGER_EVENT_ENUMERATOR) LEDGER_EVENT_CALL_COUNT
};

static inline bool ledger_event_is_of_heap(unsigned call)
{
    return call < LEDGER_CALL_MMAP || call == LEDGER_EVENT_FREE || call == LEDGER_EVENT_CFREE;
}

enum ledger_event_flag {
    LEDGER_EVENT_OTHER_THREAD = 1 << 0,
    LEDGER_EVENT_HAS_OLD = 1 << 1,
    LEDGER_EVENT_HAS_BLOCK = 1 << 2,
    LEDGER_EVENT_FAILED = 1 << 3,
    LEDGER_EVENT_UNKNOWN = 1 << 4,     /* The old block is in none of the image's accounts. */
    LEDGER_EVENT_PROTECTION_SHIFT = 5, /* The rest are mmap's PROT_READ, _WRITE and _EXEC. */
};

struct ledger_event_segment {
    _Atomic uint64_t next;
    _Atomic uint64_t size; /* Of the whole records that follow. */
};

#endif

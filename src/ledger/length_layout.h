/* How the ledger's file grows, so that it never looks much larger than it is.
 *
 * Its length is a whole number of steps, or its capacity. No chunk holds the last byte of either,
 * so anyone may lengthen the file by writing a zero there: that never shortens it and changes no
 * data, whoever else does the same. A supervisor does it when asked, since a recorded process may
 * have lost the right to. Once that has gone, the process opens the file by its name.
 */
#ifndef LEDGER_LENGTH_LAYOUT_H
#define LEDGER_LENGTH_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    LEDGER_LENGTH_STEP = 4 << 20, /* Larger than any chunk. */
    /* All that is left to a process that can neither open the file nor ask. */
    LEDGER_LEAST_SPARE = 12 << 20,
};

/* All zeros in a ledger that has had its whole length from the start. */
struct ledger_length {
    _Atomic uint32_t steps;     /* The file has at least so many, or its capacity. A futex. */
    _Atomic uint32_t requests;  /* A futex, on which the supervisor waits. */
    _Atomic uint32_t is_served; /* Cleared by whoever has waited in vain. */
    _Atomic uint32_t was_stuck; /* A process needed more, and had no way to get it. */
};

/* How long a file should be whose chunks end at `end`. */
static inline uint32_t ledger_steps_for(uint64_t end)
{
    return (uint32_t)((end + end / 4 + LEDGER_LEAST_SPARE) / LEDGER_LENGTH_STEP + 1);
}

static inline uint64_t ledger_length_of(uint32_t steps, uint64_t capacity)
{
    uint64_t length = (uint64_t)steps * LEDGER_LENGTH_STEP;
    return length < capacity ? length : capacity;
}

#endif

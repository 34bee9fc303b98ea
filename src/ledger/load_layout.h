/* How a recording stays within bounds, however many stacks and processes come.
 *
 * Each entry of the ledger adds to a load, which all processes share: about the bytes that the
 * entry costs where it costs most, in the recorder, in sealing or in a report. As the load rises,
 * new stacks keep fewer and fewer of their innermost frames. An image that starts late may be
 * summed up by the supervisor once it has ended, which takes its load off again.
 */
#ifndef LEDGER_LOAD_LAYOUT_H
#define LEDGER_LOAD_LAYOUT_H

#include <stdint.h>

enum {
    LEDGER_LOAD_OF_STACK = 24,
    /* The reader weaves one of these for each Python stack, and a few for each site. */
    LEDGER_LOAD_OF_WOVEN_STACK = 48,
    LEDGER_LOAD_OF_SITE = 176,
    LEDGER_LOAD_OF_ACCOUNT = 80,
    LEDGER_LOAD_OF_FRAME = 800,
    LEDGER_LOAD_OF_BAR = 96,
    LEDGER_LOAD_OF_IMAGE = 10 << 10,

    LEDGER_FULL_LOAD = 768 << 20, /* From here on, stacks are cut. */
    LEDGER_LOAD_STEP = 24 << 20,  /* So much more, and they are cut shorter. */
    LEDGER_LONGEST_CUT = 16,
    LEDGER_WHOLE = INT32_MAX,

    LEDGER_EARLY_IMAGES = 10000, /* Later ones are late, as are all from half the full load on. */
};

/* How many frames a new stack keeps, or LEDGER_WHOLE. */
static inline uint32_t ledger_kept_frames(uint64_t load)
{
    static const uint8_t frames[] = {LEDGER_LONGEST_CUT, 8, 4, 1};
    if (load < LEDGER_FULL_LOAD)
        return LEDGER_WHOLE;
    uint64_t step = (load - LEDGER_FULL_LOAD) / LEDGER_LOAD_STEP;
    return step < sizeof frames ? frames[step] : 0;
}

#endif

/* How a ledger says what its figures cover, and what they miss. */
#ifndef LEDGER_COVERAGE_LAYOUT_H
#define LEDGER_COVERAGE_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

enum { LEDGER_LAUNCH_SLOTS = 60 };

/* Bits that say why figures are partial. */
enum ledger_loss {
    LEDGER_LOSS_NO_SPACE = 1 << 0,      /* The disk or a quota is full. */
    LEDGER_LOSS_CAPACITY = 1 << 1,      /* The ledger is full; RLIMIT_FSIZE makes it small. */
    LEDGER_LOSS_NO_MEMORY = 1 << 2,     /* A mapping failed: RLIMIT_AS, or locked memory. */
    LEDGER_LOSS_INTERRUPTED = 1 << 3,   /* A signal handler ran, or stayed, inside the recorder. */
    LEDGER_LOSS_NO_REDIRECTION = 1 << 4 /* Some of the allocator's calls could not be hooked. */
};

enum ledger_image_flag {
    LEDGER_IMAGE_FORKED = 1 << 0,
    /* Threads allocated side by side, so the peak has a margin. */
    LEDGER_IMAGE_THREADED = 1 << 1,
    /* The executable defines malloc, so only what it passes on to the system's is seen. */
    LEDGER_IMAGE_OWN_MALLOC = 1 << 2,
    /* Recording began in mid-run, so older blocks are unknown. */
    LEDGER_IMAGE_ATTACHED = 1 << 3,
    /* It allocated while paused. */
    LEDGER_IMAGE_SKIPPED = 1 << 4,
    /* The executable needs no library, so it calls no hook. */
    LEDGER_IMAGE_NO_LIBC = 1 << 5,
    /* Its later events were not kept. */
    LEDGER_IMAGE_EVENTS_CUT = 1 << 8,
};

/* A program that is being started. Its recorder frees the slot, so a slot that stays taken, with
 * no image of that pid started after it, names a program that could not be recorded. */
struct ledger_launch {
    /* Zero when free. The low half is a pid; the high half is the recorder's own business. */
    _Atomic uint64_t claim;
    uint64_t start_ns;
    char name[48]; /* The program's base name, NUL-terminated. */
};

#endif

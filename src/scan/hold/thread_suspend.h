/* Holds a recorded process's threads still: the scanner's side of ledger/hold_layout.h. */
#ifndef SCAN_HOLD_THREAD_SUSPEND_H
#define SCAN_HOLD_THREAD_SUSPEND_H

#include "ledger/hold_layout.h"
#include "process/procfs/address_space.h"

struct still_thread {
    struct held_thread state; /* Of one that is not held, only what /proc shows. */
    uint32_t inner_tid;       /* As the thread knows itself. That in `state` is as /proc has it. */
    bool is_held;
    char name[16];
    const GArray *registers; /* uint64_t: any that `state` lacks, or NULL. */
};

struct thread_suspend {
    struct address_space *space; /* Listed already. */
    const struct held_process *process;
    int ledger_fd;
    uint64_t image;   /* Its offset in the ledger. */
    uint64_t exiting; /* The struct held_thread of a thread that waits already, or zero. */
    GArray *threads;  /* struct still_thread */
    GHashTable *signal_stacks;
    uint32_t round, listings;
    uint64_t patience_ns; /* What is left of it, for threads that do not answer. */
};

/* Fill in the members before `threads` first. The caller keeps the image's heartbeat going. Fails,
 * holding nothing, if no thread can be held. */
bool thread_suspend_begin(struct thread_suspend *suspension, struct error *error);

/* False if some threads have gone on, for want of a heartbeat. */
bool thread_suspend_has_lasted(const struct thread_suspend *suspension);

/* Lets the threads go, and returns the same. */
bool thread_suspend_end(struct thread_suspend *suspension);

void thread_suspend_deinit(struct thread_suspend *suspension);

#endif

/* A recording's calls one by one, in order.
 *
 * Events can outnumber memory, so they are no table of the profile. A reader whose recording has
 * them sets `profile->events` to a source that streams them, any number of times. By then it has
 * added every process and stack that they name, so symbols are resolved before the first visit.
 * A source checks its ids as any reader does.
 *
 * Within a process, an address is released before it is handed out again, except in a log whose
 * writer did not see to that. Processes may be interleaved, or come one after another.
 */
#ifndef PROFILE_EVENT_H
#define PROFILE_EVENT_H

#include "profile/profile.h"

enum event_kind {
    EVENT_ALLOCATE,   /* `block` of `size`. Also realloc(NULL, size). */
    EVENT_FREE,       /* `block`, which is zero for free(NULL). Also realloc(block, 0). */
    EVENT_REALLOCATE, /* `old_block` became `block` of `size`, or stays live if it failed. */
    EVENT_MAP,        /* `block` of `size`, with `protection`. */
    EVENT_UNMAP,      /* `size` bytes from `block`. */
    EVENT_OTHER,      /* Changes no figure, like mlock() of `size` bytes from `block`. */
};

struct event {
    enum event_kind kind;
    const char *call; /* "malloc", "munmap": lasts as long as the profile. NULL if unknown. */
    struct process_id process; /* Never none. */
    struct stack_id stack;     /* Of this call, or none. */
    uint32_t thread;           /* The kernel's thread id, or zero if unknown. */
    uint32_t protection;       /* PROT_ flags. */
    uint64_t elapsed_ns;       /* Since the recording began, if the source is `timed`. */
    uint64_t block, old_block;
    uint64_t size;     /* Asked for. For a free, the block's, or zero if it is unknown. */
    uint64_t old_size; /* Of `old_block`, or zero if it is unknown. */
    bool failed;       /* The call changed nothing. An allocation's `block` is zero. */
    bool unknown;      /* It released a block whose allocation the recording did not see. */
};

#endif

/* The start of a thread's descriptor under musl, which pthread_self() points to.
 *
 * musl publishes no description of it. This one holds from 1.2.2 on, and each reader checks it
 * against what it knows already.
 */
#ifndef LEDGER_MUSL_LAYOUT_H
#define LEDGER_MUSL_LAYOUT_H

#include <stdint.h>

enum { MUSL_KEYS = 128, MUSL_THREAD_EXITED = 0 };

struct musl_thread {
    uint64_t self;
#ifdef __x86_64__
    uint64_t dtv, previous, next, sysinfo, canary;
#else
    uint64_t previous, next, sysinfo;
#endif
    int32_t tid, error, state, cancel, flags;
    uint64_t map_start, map_size;   /* Zero if it all lies in a stack that the program gave. */
    uint64_t stack_end, stack_size; /* Zero for the first thread. */
    uint64_t guard_size, result, cleanups;
    uint64_t keys; /* An array of MUSL_KEYS words. */
    uint64_t rest[8];
#ifndef __x86_64__
    uint64_t canary, dtv;
#endif
};

#endif

/* Sets of signals, and waiting for one that is blocked. */
#ifndef BASE_SIGNALS_H
#define BASE_SIGNALS_H

#include "base/clock.h"

#include <signal.h>

#define SIGNALS(...) signals_add(&(sigset_t){0}, (const int[]){__VA_ARGS__, 0})

static inline sigset_t *signals_add(sigset_t *set, const int *numbers)
{
    for (; *numbers; numbers++)
        sigaddset(set, *numbers);
    return set;
}

/* Returns the signal's number, or -1. `info` may be NULL. */
static inline int signals_take(const sigset_t *set, siginfo_t *info, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / SECOND_NS), (long)(timeout_ns % SECOND_NS)};
    return sigtimedwait(set, info, &timeout);
}

#endif

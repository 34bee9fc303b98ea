/* Sends a caught thread through the stub and back to where it was.
 *
 * Everything that the way back needs is on the thread's stack before the one step that diverts it,
 * so the thread comes back by itself if this process dies. Signals wait until it is back.
 */
#ifndef PROCESS_INJECT_REMOTE_CALL_H
#define PROCESS_INJECT_REMOTE_CALL_H

#include "process/inject/target.h"
#include "process/inject/tracee.h"

struct remote_call {
    const char *library, *symbol, *argument; /* As in struct cpu_request. */
    int result;
    char failure[512]; /* What the loader said. */
};

enum remote_call_outcome {
    REMOTE_CALL_DONE,
    REMOTE_CALL_NOT_LOADED, /* See `failure`. */
    REMOTE_CALL_NOT_MADE,   /* Nothing has happened, and another try may work. */
    REMOTE_CALL_UNFINISHED, /* The thread has ended, or is still on its way. */
};

/* `deadline_ns` is on CLOCK_MONOTONIC. */
enum remote_call_outcome remote_call_make(struct remote_call *remote_call,
                                          const struct target *target, struct tracee *tracee,
                                          uint64_t deadline_ns);

#endif

/* Stops one thread of another process with ptrace, and lets it go on as if nothing had happened.
 *
 * A thread is caught either as it enters a system call or in the middle of its own code. A call
 * that it was blocked in is entered again first, so that there is never half a call to put back.
 * The caller keeps SIGCHLD blocked in every thread, and does not ignore it. All this is done on a
 * thread that then ends, since nothing else lets go of a tracee that has not stopped, or has ended.
 */
#ifndef PROCESS_INJECT_TRACEE_H
#define PROCESS_INJECT_TRACEE_H

#include "process/inject/cpu.h"

enum tracee_stop {
    TRACEE_RUNNING,
    TRACEE_GONE,
    TRACEE_INTERRUPTED, /* By this tracer, or because the process is being stopped. */
    TRACEE_AT_CALL,     /* Entering or leaving a system call. */
    TRACEE_SIGNALLED,   /* The signal is passed on when the thread goes on. */
};

struct tracee {
    pid_t tid;
    enum tracee_stop stop;
    int signal;
    struct cpu_state state; /* At that stop. */
    bool knows_first_argument;
    uint64_t first_argument; /* Of the call that it was taken out of. */
};

/* One use of a thread, wherever it was stopped. */
struct loan {
    uint32_t pid;
    pid_t tid;
    void (*use)(struct tracee *tracee, void *data);
    void *data;
    uint64_t pause_ns; /* How long it was kept from its work. */
};

/* Returns an errno if the thread could not be caught, and so was not used. */
int tracee_borrow(struct loan *loan);

/* Whether it is in one of the two states that the top of this file names. */
bool tracee_is_caught(const struct tracee *tracee);

/* Lets it run if it is stopped, and waits for its next stop, which a system call causes too. */
enum tracee_stop tracee_step(struct tracee *tracee, uint64_t timeout_ns);

/* The same, but system calls do not stop it. */
enum tracee_stop tracee_run(struct tracee *tracee, uint64_t timeout_ns);

/* Stops it before it has run another instruction of its own. */
enum tracee_stop tracee_interrupt(struct tracee *tracee);

#endif

/* Follows a thread with ptrace until its exec, which then stops before the program's first
 * instruction. Signals and stops pass as they would untraced, even if this process dies.
 *
 * One thread makes all the calls. None waits, and none relies on wait() to report a stop, since
 * the tracee may be a child that another thread waits for.
 */
#ifndef PROCESS_INJECT_EXEC_CATCH_H
#define PROCESS_INJECT_EXEC_CATCH_H

#include <stdbool.h>
#include <sys/types.h>

struct exec_catch {
    pid_t pid, tid;     /* Of the tracee, which changes at a vfork and at the exec. */
    bool follows_vfork; /* It is the thread's next vfork child that will exec. */
    bool is_given_up;
};

enum exec_catch_state {
    EXEC_CATCH_WAITING,
    EXEC_CATCH_AT_EXEC, /* exec_catch_release() is due. */
    EXEC_CATCH_OVER,    /* The tracee has ended, or been let go. */
};

bool exec_catch_begin(struct exec_catch *self, pid_t pid, pid_t tid, bool follows_vfork);

/* Call it often, since the tracee stands still from each of its stops until then. */
enum exec_catch_state exec_catch_poll(struct exec_catch *self);

/* Has a later poll let the tracee go. */
void exec_catch_give_up(struct exec_catch *self);

void exec_catch_release(const struct exec_catch *self);

#endif

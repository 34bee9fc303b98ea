#include "process/inject/inject.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "process/inject/refusal.h"
#include "process/inject/remote_call.h"
#include "process/inject/safe_point.h"
#include "process/inject/syscalls.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"

#include <errno.h>

/* What is known of the process's threads and libraries is used for this long. */
#define ROUND_NS (200 * MILLISECOND_NS)
/* A process younger than this may not have loaded its libraries yet. */
#define LOADING_NS (500 * MILLISECOND_NS)
#define SHORTEST_REMOTE_CALL_NS (2 * SECOND_NS)

enum { BETWEEN_TRIES_US = 300, BETWEEN_LOOKS_US = 10000 };
enum { MOST_OBSTACLES = 4 };
enum progress { TRY_AGAIN, SUCCEEDED, FAILED };

struct attempt {
    struct injection *injection;
    struct target target; /* Opened afresh for each round. */
    enum progress progress;
    struct remote_call remote_call;
    uint64_t start_ns;
    const char *obstacles[MOST_OBSTACLES + 1]; /* Distinct, and NULL-terminated. */
    struct error *error;
};

struct candidate {
    pid_t tid;
    enum syscall_kind kind;
};

static void note_obstacle(struct attempt *attempt, const char *obstacle)
{
    guint count = g_strv_length((char **)attempt->obstacles);
    if (count < MOST_OBSTACLES && !g_strv_contains(attempt->obstacles, obstacle))
        attempt->obstacles[count] = obstacle;
}

static gint compare_candidates(gconstpointer one, gconstpointer other)
{
    return (int)((const struct candidate *)one)->kind -
           (int)((const struct candidate *)other)->kind;
}

/* Idle threads come first: borrowing one delays nobody. */
static GArray *list_candidates(uint32_t pid)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GArray) tids = proc_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        struct candidate candidate = {(pid_t)g_array_index(tids, uint32_t, i), SYSCALL_NONE};
        struct proc_call call;
        if (proc_call_read(pid, (uint32_t)candidate.tid, &call))
            candidate.kind = syscall_kind((long)call.number, call.arguments);
        g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

static enum progress interpret(struct attempt *attempt, enum remote_call_outcome outcome)
{
    uint32_t pid = attempt->injection->pid;
    if (outcome == REMOTE_CALL_DONE)
        return SUCCEEDED;
    if (outcome == REMOTE_CALL_NOT_MADE) {
        note_obstacle(attempt, "kept waiting by the dynamic loader");
        return TRY_AGAIN;
    }
    if (outcome == REMOTE_CALL_NOT_LOADED)
        error_set(attempt->error, "process %u: cannot load the recorder: %s", pid,
                  *attempt->remote_call.failure ? attempt->remote_call.failure
                                                : attempt->remote_call.library);
    else if (!proc_stat_read(pid, &(struct proc_stat){0}))
        error_set(attempt->error, "process %u: has ended", pid);
    else
        error_set(attempt->error,
                  "process %u: one of its threads is waiting for a lock on the recorder's behalf, "
                  "and goes back to its work when it gets it; then run heapledger detach %u",
                  pid, pid);
    return FAILED;
}

static void call_if_safe(struct tracee *tracee, void *data)
{
    struct attempt *attempt = data;
    uint64_t deadline_ns = MAX(attempt->start_ns + attempt->injection->limit_ns,
                               clock_ns(CLOCK_MONOTONIC) + SHORTEST_REMOTE_CALL_NS);
    const char *objection = tracee_is_caught(tracee)
                                ? safe_point_objection(&attempt->target, &tracee->state)
                                : "busy in the kernel";
    if (objection)
        note_obstacle(attempt, objection);
    else
        attempt->progress =
            interpret(attempt, remote_call_make(&attempt->remote_call, &attempt->target, tracee,
                                                deadline_ns));
}

static enum progress try_thread(struct attempt *attempt, pid_t tid)
{
    struct loan loan = {attempt->injection->pid, tid, call_if_safe, .data = attempt};
    int cause = tracee_borrow(&loan);
    attempt->injection->pause_ns = loan.pause_ns;
    if (cause == EAGAIN)
        note_obstacle(attempt, "blocked in a call that an interruption would cut short");
    /* A thread that is exiting is refused too. */
    if (!cause || cause == EAGAIN || cause == ESRCH || tid != (pid_t)proc_living_thread(loan.pid))
        return attempt->progress;
    refusal_explain(loan.pid, cause, attempt->error);
    return FAILED;
}

static enum progress try_threads(struct attempt *attempt)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + MIN(ROUND_NS, attempt->injection->limit_ns);
    g_autoptr(GArray) candidates = list_candidates(attempt->target.pid);
    for (uint32_t i = 0;
         candidates->len > 0 && (i < candidates->len || clock_ns(CLOCK_MONOTONIC) < end_ns); i++) {
        pid_t tid = g_array_index(candidates, struct candidate, i % candidates->len).tid;
        enum progress progress = try_thread(attempt, tid);
        if (progress != TRY_AGAIN)
            return progress;
        g_usleep(BETWEEN_TRIES_US);
    }
    return TRY_AGAIN;
}

static enum progress wait_for_libc(struct attempt *attempt, const struct target *target)
{
    note_obstacle(attempt, "still loading");
    g_usleep(BETWEEN_LOOKS_US);
    if (clock_ns(CLOCK_MONOTONIC) - attempt->start_ns <
        MIN(LOADING_NS, attempt->injection->limit_ns / 2))
        return TRY_AGAIN;
    error_set(attempt->error,
              "process %u: cannot load libraries: it is static, 32-bit or not built on glibc; "
              "record a dynamic 64-bit build of it",
              target->pid);
    return FAILED;
}

static enum progress try_round(struct attempt *attempt)
{
    struct injection *injection = attempt->injection;
    if (!refusal_foresee(injection->pid, attempt->error))
        return FAILED;
    struct target *target = &attempt->target;
    target_close(target);
    int cause = target_open(target, injection->pid);
    if (cause) {
        refusal_explain(injection->pid, cause, attempt->error);
        return FAILED;
    }
    /* Its loader takes no library with static TLS once the program has started. */
    if (target->has_musl) {
        error_set(attempt->error,
                  "process %u: uses musl, which cannot load the recorder into a running program; "
                  "start it under heapledger run, with --paused to record only later",
                  target->pid);
        return FAILED;
    }
    if (!target->calls.dlopen)
        return wait_for_libc(attempt, target);
    attempt->remote_call.library =
        target->recorder ? target->recorder_path
                         : injection->provide_library(injection->data, attempt->error);
    return attempt->remote_call.library ? try_threads(attempt) : FAILED;
}

bool inject_call(struct injection *injection, const char *symbol, const char *argument,
                 struct error *error)
{
    struct attempt attempt = {.injection = injection,
                              .remote_call = {.symbol = symbol, .argument = argument},
                              .start_ns = clock_ns(CLOCK_MONOTONIC),
                              .error = error};
    enum progress progress = try_round(&attempt);
    while (progress == TRY_AGAIN &&
           clock_ns(CLOCK_MONOTONIC) - attempt.start_ns < injection->limit_ns)
        progress = try_round(&attempt);
    target_close(&attempt.target);
    injection->result = attempt.remote_call.result;
    g_autofree char *obstacles = g_strjoinv(", or ", (char **)attempt.obstacles);
    if (progress == TRY_AGAIN)
        error_set(error,
                  "process %u: no thread came to a safe point within %s (each was %s), so it "
                  "was left as it is; try again, or allow longer with --timeout",
                  injection->pid, units_duration(injection->limit_ns).text,
                  *obstacles ? obstacles : "ending");
    return progress == SUCCEEDED;
}

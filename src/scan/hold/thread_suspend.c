#include "scan/hold/thread_suspend.h"

#include "base/clock.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/proc_status.h"
#include "scan/hold/shared_words.h"
#include "scan/hold/signal_room.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_NS (3 * SECOND_NS)
#define NAP_NS (2 * MILLISECOND_NS)
#define LEAST_PATIENCE_NS (50 * MILLISECOND_NS) /* For each thread, once the rest is used up. */

enum { MOST_ROUNDS = 16, MOST_LISTINGS = 64, SHORT_NAP_US = 200 };

enum outcome { HELD, GONE, OUT_OF_REACH, NO_ROOM, STUCK_IN_REALLOC, NOT_YET };

static bool mask_has_signal(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line && strtoull(line + strlen(label), NULL, 16) >> (HOLD_SIGNAL - 1) & 1;
}

/* Returns HELD if the thread can be asked. */
static enum outcome examine(const struct thread_suspend *suspension, struct still_thread *thread)
{
    g_autofree char *status = proc_load_thread(suspension->space->pid, thread->state.tid, "status");
    const char *state = status ? strstr(status, "\nState:\t") : NULL;
    if (!state)
        return GONE;
    const char *name = status + strlen("Name:\t");
    g_strlcpy(thread->name, name, MIN(strcspn(name, "\n") + 1, sizeof thread->name));
    state += strlen("\nState:\t");
    uint32_t inner_tid = status_number_in(state, "NSpid", STATUS_LAST);
    thread->inner_tid = inner_tid ? inner_tid : thread->state.tid;
    bool blocks = mask_has_signal(state, "\nSigBlk:");
    /* io_uring's workers are the kernel's, and have no stack in the process. */
    if (strchr("ZX", *state) || (blocks && g_str_has_prefix(name, "iou-")))
        return GONE;
    /* Without a handler the signal would kill, and a blocked one would outlast an exec. */
    return blocks || strchr("Tt", *state) || !mask_has_signal(state, "\nSigCgt:") ? NOT_YET : HELD;
}

static struct proc_call read_call(const struct thread_suspend *suspension, uint32_t tid)
{
    _Static_assert(sizeof(struct proc_call) == sizeof(struct hold_call), "it is passed on as that");
    struct proc_call call;
    proc_call_read(suspension->space->pid, tid, &call);
    return call;
}

static bool has_room(const struct thread_suspend *suspension, const struct still_thread *thread,
                     uint64_t sp)
{
    return signal_has_room(
        suspension->space, suspension->process,
        g_hash_table_lookup(suspension->signal_stacks, GUINT_TO_POINTER(thread->inner_tid)), sp);
}

static bool send_signal(const struct thread_suspend *suspension, const struct still_thread *thread,
                        struct proc_call call)
{
    uint32_t tid = thread->state.tid;
    int fd = suspension->ledger_fd;
    shared_write(fd, HOLD_WORD(suspension->image, answer), &(uint64_t){0}, sizeof(uint64_t));
    shared_write(fd, HOLD_WORD(suspension->image, asked_tid), &thread->inner_tid, sizeof tid);
    shared_write(fd, HOLD_WORD(suspension->image, call), &call, sizeof call);
    siginfo_t info = {.si_signo = HOLD_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_int = HOLD_SIGNAL_VALUE;
    return syscall(SYS_rt_tgsigqueueinfo, suspension->space->pid, tid, HOLD_SIGNAL, &info) == 0;
}

static enum outcome await_answer(const struct thread_suspend *suspension,
                                 struct still_thread *thread, uint64_t deadline_ns)
{
    int fd = suspension->ledger_fd;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t now_ns = start_ns; now_ns < deadline_ns; now_ns = clock_ns(CLOCK_MONOTONIC)) {
        uint32_t answers = shared_word(fd, HOLD_WORD(suspension->image, answers));
        uint64_t answer = shared_long_word(fd, HOLD_WORD(suspension->image, answer));
        struct held_thread state;
        if (answer > HOLD_AFTER_REALLOC &&
            address_space_read(suspension->space, answer, &state, sizeof state) &&
            state.tid == thread->inner_tid) {
            state.tid = thread->state.tid;
            thread->state = state;
            return HELD;
        }
        if (answer == HOLD_ASK_AGAIN)
            return NOT_YET;
        if (now_ns - start_ns >= NAP_NS && examine(suspension, thread) == GONE)
            return GONE;
        /* It may be waiting for a lock of the allocator's that a held thread has. */
        if (answer == HOLD_AFTER_REALLOC && suspension->threads->len > 0 &&
            now_ns - start_ns >= NAP_NS &&
            read_call(suspension, thread->state.tid).number == SYS_futex)
            return STUCK_IN_REALLOC;
        shared_wait(fd, HOLD_WORD(suspension->image, answers), answers, NAP_NS);
    }
    return OUT_OF_REACH;
}

static enum outcome ask(const struct thread_suspend *suspension, struct still_thread *thread,
                        uint64_t deadline_ns)
{
    for (; clock_ns(CLOCK_MONOTONIC) < deadline_ns; g_usleep(SHORT_NAP_US)) {
        enum outcome outcome = examine(suspension, thread);
        struct proc_call call = read_call(suspension, thread->state.tid);
        if (outcome == HELD && !has_room(suspension, thread, call.sp))
            return NO_ROOM;
        if (outcome == HELD)
            outcome = send_signal(suspension, thread, call)
                          ? await_answer(suspension, thread, deadline_ns)
                          : NOT_YET;
        if (outcome != NOT_YET)
            return outcome;
    }
    return OUT_OF_REACH;
}

static void describe_from_outside(const struct thread_suspend *suspension,
                                  struct still_thread *thread)
{
    struct proc_call call = read_call(suspension, thread->state.tid);
    const struct span *stack =
        g_hash_table_lookup(suspension->signal_stacks, GUINT_TO_POINTER(thread->inner_tid));
    thread->state.sp = thread->state.stack_start = call.sp;
    thread->state.signal_stack.start = thread->state.signal_stack.end = stack ? stack->start : 0;
    memcpy(thread->state.registers, call.arguments, sizeof call.arguments);
}

static enum outcome hold_thread(struct thread_suspend *suspension, uint32_t tid)
{
    struct still_thread thread = {.state.tid = tid};
    uint64_t patience_ns = MAX(suspension->patience_ns, LEAST_PATIENCE_NS);
    enum outcome outcome = ask(suspension, &thread, clock_ns(CLOCK_MONOTONIC) + patience_ns);
    /* Its stack may be newer than the list, and lie where something smaller was. */
    if (outcome == NO_ROOM && suspension->listings++ < MOST_LISTINGS &&
        address_space_list(suspension->space))
        outcome = ask(suspension, &thread, clock_ns(CLOCK_MONOTONIC) + patience_ns);
    thread.is_held = outcome == HELD;
    if (outcome != HELD && outcome != GONE)
        describe_from_outside(suspension, &thread);
    if (outcome == OUT_OF_REACH)
        suspension->patience_ns = 0;
    if (outcome != GONE)
        g_array_append_val(suspension->threads, thread);
    return outcome;
}

/* The thread comes with the tid that it knows, and leaves with the one that /proc has. */
static void examine_by_inner_tid(const struct thread_suspend *suspension,
                                 struct still_thread *thread)
{
    uint32_t inner_tid = thread->state.tid;
    examine(suspension, thread);
    if (thread->inner_tid == inner_tid)
        return;
    g_autoptr(GArray) tids = proc_threads(suspension->space->pid);
    for (guint i = 0; i < tids->len && thread->inner_tid != inner_tid; i++) {
        thread->state.tid = g_array_index(tids, uint32_t, i);
        examine(suspension, thread);
    }
}

static void add_exiting_thread(struct thread_suspend *suspension, GHashTable *asked)
{
    struct still_thread thread = {.is_held = true};
    if (!suspension->exiting || !address_space_read(suspension->space, suspension->exiting,
                                                    &thread.state, sizeof thread.state))
        return;
    examine_by_inner_tid(suspension, &thread);
    g_hash_table_add(asked, GUINT_TO_POINTER(thread.state.tid));
    g_array_append_val(suspension->threads, thread);
}

/* Returns a thread that cannot go on while others are held, unless this is the last try. */
static uint32_t hold_all(struct thread_suspend *suspension, uint32_t first, bool is_last_try)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    add_exiting_thread(suspension, asked);
    /* A thread may start another until it is held. */
    for (guint known = G_MAXUINT; known != g_hash_table_size(asked);) {
        known = g_hash_table_size(asked);
        g_autoptr(GArray) tids = proc_threads(suspension->space->pid);
        if (first)
            g_array_prepend_val(tids, first);
        for (guint i = 0; i < tids->len; i++) {
            uint32_t tid = g_array_index(tids, uint32_t, i);
            if (g_hash_table_add(asked, GUINT_TO_POINTER(tid)) &&
                hold_thread(suspension, tid) == STUCK_IN_REALLOC && !is_last_try)
                return tid;
        }
        if (!suspension->patience_ns)
            break;
    }
    return 0;
}

static bool open_round(struct thread_suspend *suspension)
{
    int fd = suspension->ledger_fd;
    g_array_set_size(suspension->threads, 0);
    suspension->round = (shared_word(fd, HOLD_WORD(suspension->image, round)) + 1) | 1;
    shared_set(fd, HOLD_WORD(suspension->image, round), suspension->round);
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    while (shared_word(fd, HOLD_WORD(suspension->image, execs))) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return false;
        g_usleep(SHORT_NAP_US);
    }
    return true;
}

bool thread_suspend_begin(struct thread_suspend *suspension, struct error *error)
{
    suspension->threads = g_array_new(FALSE, FALSE, sizeof(struct still_thread));
    suspension->signal_stacks = signal_stacks_read(suspension->space, suspension->process);
    suspension->patience_ns = PATIENCE_NS;
    uint32_t stuck = 0;
    for (int round = 1; round == 1 || stuck; round++) {
        if (!open_round(suspension)) {
            thread_suspend_end(suspension);
            return error_set(error, "it is starting another program");
        }
        stuck = hold_all(suspension, stuck, round == MOST_ROUNDS);
        if (stuck)
            thread_suspend_end(suspension);
    }
    for (guint i = 0; i < suspension->threads->len; i++)
        if (g_array_index(suspension->threads, struct still_thread, i).is_held)
            return true;
    thread_suspend_end(suspension);
    return error_set(error, suspension->threads->len
                                ? "no thread answered, or had room on its stack to; if it is "
                                  "stopped, continue it first"
                                : "it has ended");
}

bool thread_suspend_has_lasted(const struct thread_suspend *suspension)
{
    return shared_word(suspension->ledger_fd, HOLD_WORD(suspension->image, expired_round)) !=
           suspension->round;
}

bool thread_suspend_end(struct thread_suspend *suspension)
{
    bool lasted = thread_suspend_has_lasted(suspension);
    shared_set(suspension->ledger_fd, HOLD_WORD(suspension->image, round), suspension->round + 1);
    return lasted;
}

void thread_suspend_deinit(struct thread_suspend *suspension)
{
    g_clear_pointer(&suspension->threads, g_array_unref);
    g_clear_pointer(&suspension->signal_stacks, g_hash_table_unref);
}

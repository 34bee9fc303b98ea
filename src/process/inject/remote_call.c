#include "process/inject/remote_call.h"

#include "base/clock.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define LOADER_PATIENCE_NS (20 * MILLISECOND_NS)

enum { ALIGNMENT = 64, NOT_RUN = -1 };

struct journey {
    const struct target *target;
    struct tracee *tracee;
    struct cpu_state home;
    bool was_entering; /* A system call. */
    uint64_t signal_mask, deadline_ns;
    uint64_t stub, request; /* Addresses. */
    struct cpu_vectors vectors;
};

static uint64_t add_string(GByteArray *bytes, uint64_t base, const char *text)
{
    uint64_t address = base + bytes->len;
    g_byte_array_append(bytes, (const guint8 *)text, (guint)strlen(text) + 1);
    return address;
}

/* From the top down: the red zone, the frame, the strings, the request. */
static bool pack(struct journey *journey, const struct remote_call *remote_call)
{
    bool restarts = journey->was_entering && journey->home.call == SYS_restart_syscall;
    long call = journey->was_entering && !restarts ? journey->home.call : CPU_NO_CALL;
    uint8_t frame[CPU_LARGEST_FRAME];
    size_t size =
        cpu_build_frame(frame, 0, &journey->home, &journey->vectors, journey->signal_mask, call);
    struct cpu_request request = journey->target->calls;
    request.frame = (journey->home.sp - CPU_RED_ZONE - size) & -(uint64_t)ALIGNMENT;
    cpu_build_frame(frame, request.frame, &journey->home, &journey->vectors, journey->signal_mask,
                    call);

    size_t text = strlen(remote_call->library) + strlen(remote_call->symbol) +
                  strlen(remote_call->argument) + 3;
    /* The kernel looks at the word below the frame. */
    journey->request =
        (request.frame - sizeof request.frame - text - sizeof request) & -(uint64_t)ALIGNMENT;
    g_autoptr(GByteArray) bytes = g_byte_array_set_size(g_byte_array_new(), sizeof request);
    request.library = add_string(bytes, journey->request, remote_call->library);
    request.symbol = add_string(bytes, journey->request, remote_call->symbol);
    request.argument = add_string(bytes, journey->request, remote_call->argument);
    request.restarts = restarts;
    request.signal_mask = journey->signal_mask;
    request.result = (uint64_t)NOT_RUN;
    memcpy(bytes->data, &request, sizeof request);
    return target_write(journey->target, request.frame, frame, size) &&
           target_write(journey->target, journey->request, bytes->data, bytes->len);
}

/* Blocking a fault would reset its handler, and setuid() in another thread waits for SIGSETXID. */
static uint64_t signals_to_hold(void)
{
    enum { SETXID_SIGNAL = 33 };
    static const int urgent[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SETXID_SIGNAL};
    uint64_t mask = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(urgent); i++)
        mask &= ~(UINT64_C(1) << (urgent[i] - 1));
    return mask;
}

static void set_signal_mask(pid_t tid, uint64_t mask)
{
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

static uint64_t in_stub(const struct journey *journey, const char *label)
{
    return journey->stub + (uint64_t)(label - cpu_stub);
}

static bool divert(const struct journey *journey, const char *label, bool entering)
{
    return cpu_divert(journey->tracee->tid, &journey->home, in_stub(journey, label),
                      journey->request, entering);
}

/* The mask changes only while the frame would put it back, and before any of the work is done. */
static bool set_out(struct journey *journey, const struct remote_call *remote_call)
{
    pid_t tid = journey->tracee->tid;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof journey->signal_mask, &journey->signal_mask) != 0 ||
        !cpu_read_vectors(tid, &journey->vectors) || !pack(journey, remote_call) ||
        !(journey->stub = target_place_stub(journey->target, tid)) ||
        !divert(journey, cpu_stub_parking, journey->was_entering))
        return false;
    uint64_t own = journey->target->calls.signal;
    set_signal_mask(tid, (journey->signal_mask | signals_to_hold()) &
                             ~(own ? UINT64_C(1) << (own - 1) : 0));
    return divert(journey, cpu_stub, journey->was_entering);
}

/* Other mappings may lie between the loader's code and its data, which libdw then tells apart. */
static bool is_loader_lock(const struct journey *journey, const struct cpu_state *state)
{
    const struct target *target = journey->target;
    const char *loader = dwfl_module_info(target->loader, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    return state->call == SYS_futex &&
           strcmp(target_file_at(target, state->arguments[0]), loader) == 0;
}

/* The lock's holder may be waiting for something that this thread holds. dlopen takes the lock
 * before it does anything, so it can be left there, unless the wait has just ended. */
static void leave_loader_lock(struct journey *journey)
{
    struct tracee *tracee = journey->tracee;
    if (tracee_interrupt(tracee) == TRACEE_AT_CALL && tracee->state.result < 0)
        divert(journey, cpu_stub_leave, false);
}

static bool is_at_marker(const struct journey *journey)
{
    return journey->tracee->stop == TRACEE_AT_CALL &&
           journey->tracee->state.pc == in_stub(journey, cpu_stub_after_marker);
}

static bool goes_on(const struct journey *journey)
{
    return journey->tracee->stop != TRACEE_GONE && !is_at_marker(journey) &&
           clock_ns(CLOCK_MONOTONIC) < journey->deadline_ns;
}

/* Steps until the thread has the loader's lock, or has been made to give up on it. */
static void pass_loader_lock(struct journey *journey)
{
    struct tracee *tracee = journey->tracee;
    for (bool in_call = journey->was_entering, waits = false; goes_on(journey);) {
        if (tracee_step(tracee, LOADER_PATIENCE_NS) == TRACEE_RUNNING && waits)
            leave_loader_lock(journey);
        if (tracee->stop != TRACEE_AT_CALL)
            continue;
        in_call = !in_call;
        if (in_call ? !is_loader_lock(journey, &tracee->state) : waits && tracee->state.result == 0)
            return;
        waits = in_call;
    }
}

/* On a busy machine each stop costs a turn on a processor, so the system calls go unwatched until
 * the stub's signal says that the marker is next. */
static bool run_to_marker(struct journey *journey)
{
    struct tracee *tracee = journey->tracee;
    pass_loader_lock(journey);
    for (int awaited = (int)journey->target->calls.signal; goes_on(journey);) {
        (awaited ? tracee_run : tracee_step)(tracee, LOADER_PATIENCE_NS);
        if (tracee->stop == TRACEE_SIGNALLED && tracee->signal == awaited)
            tracee->signal = awaited = 0;
    }
    return is_at_marker(journey);
}

/* A call that was being entered takes the marker's place, and so meets any signal that waited. */
static void come_home(struct journey *journey)
{
    struct tracee *tracee = journey->tracee;
    if (!journey->was_entering) {
        tracee_interrupt(tracee);
        /* If that stop did not come, the stub finds its own way. */
        if (tracee->stop != TRACEE_INTERRUPTED)
            return;
    }
    cpu_restore_vectors(tracee->tid, &journey->vectors);
    set_signal_mask(tracee->tid, journey->signal_mask);
    cpu_restore(tracee->tid, &journey->home, in_stub(journey, cpu_stub_parking), journey->request);
    tracee->state = journey->home;
}

static enum remote_call_outcome read_outcome(const struct journey *journey,
                                             struct remote_call *remote_call)
{
    struct cpu_request request;
    if (!target_read(journey->target, journey->request, &request, sizeof request))
        return REMOTE_CALL_UNFINISHED;
    remote_call->result = (int)request.result;
    if (!request.failure)
        return remote_call->result == NOT_RUN ? REMOTE_CALL_NOT_MADE : REMOTE_CALL_DONE;
    memset(remote_call->failure, 0, sizeof remote_call->failure);
    /* It may end sooner, with its mapping. */
    if (journey->target->has_dlerror)
        target_read(journey->target, request.failure, remote_call->failure,
                    sizeof remote_call->failure - 1);
    return REMOTE_CALL_NOT_LOADED;
}

enum remote_call_outcome remote_call_make(struct remote_call *remote_call,
                                          const struct target *target, struct tracee *tracee,
                                          uint64_t deadline_ns)
{
    struct journey journey = {.target = target,
                              .tracee = tracee,
                              .home = tracee->state,
                              .deadline_ns = deadline_ns,
                              .was_entering = tracee->stop == TRACEE_AT_CALL};
    if (!set_out(&journey, remote_call))
        return REMOTE_CALL_NOT_MADE;
    if (!run_to_marker(&journey))
        return REMOTE_CALL_UNFINISHED;
    enum remote_call_outcome outcome = read_outcome(&journey, remote_call);
    come_home(&journey);
    return outcome;
}

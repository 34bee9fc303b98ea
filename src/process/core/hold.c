#include "process/core/hold.h"

#include "base/cleanup.h"
#include "base/signals.h"
#include "base/task.h"
#include "process/core/in_libc.h"
#include "process/core/modules.h"
#include "process/inject/cpu.h"
#include "process/inject/refusal.h"
#include "process/inject/syscalls.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/proc_status.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PROMPT_STOP_NS MILLISECOND_NS
#define CALL_PATIENCE_NS (50 * MILLISECOND_NS) /* For a thread that is asleep in the kernel. */
#define STOP_PATIENCE_NS (5 * SECOND_NS)       /* For one that waits for a processor. */
#define MALLOC_PATIENCE_NS SECOND_NS

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum { ROUND_NAP_US = 500, REAPING_US = 20000, EVENT_SHIFT = 8 };
/* Strides lengthen, for a thread that waits for a processor, and end, for one that lives in libc.
 */
enum { STRIDE_STEP_US = 5, MOST_STRIDES = 100 };
enum { LARGEST_DESCRIPTOR = 2048 };

struct member {
    uint32_t tid;
    enum { UNTOUCHED, INTERRUPTED, STOPPED, GONE } state;
    int signal; /* That it was about to take. */
    bool is_asleep;
    bool would_run;        /* Nothing but this hold has stopped it. */
    struct proc_call call; /* That it was last seen asleep in. */
};

/* A thread of its own is the tracer, since only its end lets go of a tracee that has not stopped.
 */
struct process_hold {
    struct frozen_process *process;
    struct task tracer;
    GAsyncQueue *ready;
    GArray *members;
    struct span libc_code;
    int cause; /* The errno of a refusal. */
    uint32_t refused_tid;
    uint64_t start_ns, end_ns;
    sigset_t signals_before;
};

/* A stop is only looked at: collecting it would lose its signal, should this process die next. */
static bool peek(uint32_t tid, siginfo_t *report)
{
    *report = (siginfo_t){0};
    return waitid(P_PID, tid, report, __WALL | WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0 ||
           report->si_pid;
}

/* The kernel restarts most calls by itself, but not epoll_wait and a few more. */
static void undo_interruption(const struct member *member)
{
    struct cpu_state state;
    if (cpu_read((pid_t)member->tid, &state) && state.call != CPU_NO_CALL &&
        state.result == -EINTR && syscall_kind(state.call, state.arguments) != SYSCALL_DELICATE)
        cpu_repeat_call((pid_t)member->tid, &state,
                        member->is_asleep ? &member->call.arguments[0] : NULL);
}

static void look_for_stop(struct member *member)
{
    siginfo_t report;
    if (member->state != INTERRUPTED || !peek(member->tid, &report))
        return;
    member->state = report.si_code == CLD_TRAPPED ? STOPPED : GONE;
    bool is_event = report.si_status >> EVENT_SHIFT == PTRACE_EVENT_STOP;
    member->signal = is_event ? 0 : report.si_status;
    member->would_run =
        member->state == STOPPED && (!is_event || (uint8_t)report.si_status == SIGTRAP);
    /* In a process that was stopped by a signal, the EINTR is that signal's. */
    if (member->would_run)
        undo_interruption(member);
}

static bool is_stopped(uint32_t tid)
{
    g_autofree char *state = status_text(tid, "State", STATUS_FIRST);
    return state && state[0] == 'T';
}

/* io_uring's workers are the kernel's, and have no stack in the process. */
static bool is_kernels(uint32_t pid, const struct member *member)
{
    g_autofree char *name = member->call.sp ? NULL : proc_load_thread(pid, member->tid, "comm");
    return name && g_str_has_prefix(name, "iou-");
}

static void interrupt(struct process_hold *hold, struct member *member)
{
    uint32_t pid = hold->process->pid;
    bool lives = proc_has_memory(pid, member->tid);
    member->is_asleep = proc_call_read(pid, member->tid, &member->call);
    if (!lives || is_kernels(pid, member)) {
        member->state = GONE;
        return;
    }
    enum syscall_kind kind = member->is_asleep
                                 ? syscall_kind((long)member->call.number, member->call.arguments)
                                 : SYSCALL_NONE;
    if ((kind == SYSCALL_DIVISIBLE || kind == SYSCALL_DELICATE) && !is_stopped(member->tid))
        return;
    if (ptrace(PTRACE_SEIZE, member->tid, NULL, NULL) != 0) {
        int cause = errno;
        member->state = GONE;
        if (proc_has_memory(pid, member->tid)) {
            hold->cause = cause;
            hold->refused_tid = member->tid;
        }
        return;
    }
    ptrace(PTRACE_INTERRUPT, member->tid, NULL, NULL);
    member->state = INTERRUPTED;
    /* Until its call has been put right, the death of this process would leave it an EINTR. */
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (member->is_asleep ? PROMPT_STOP_NS : 0);
    for (look_for_stop(member);
         member->state == INTERRUPTED && clock_ns(CLOCK_MONOTONIC) < deadline_ns;
         look_for_stop(member))
        sched_yield();
}

static bool is_worth_waiting_for(uint32_t pid, struct member *member, uint64_t waited_ns)
{
    /* The first thread's end is not reported while others live. */
    if (member->state == INTERRUPTED && !proc_has_memory(pid, member->tid))
        member->state = GONE;
    if (member->state == STOPPED || member->state == GONE)
        return false;
    struct proc_call call;
    return waited_ns < CALL_PATIENCE_NS ||
           (waited_ns < STOP_PATIENCE_NS && !proc_call_read(pid, member->tid, &call));
}

/* A thread may start another until it has stopped, so the last round must find nothing to do. */
static void stop_all(struct process_hold *hold, GHashTable *known)
{
    uint32_t pid = hold->process->pid;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    for (bool is_done = false; !is_done && !hold->cause;) {
        uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        /* A listing ends early if the thread that it has got to goes away. */
        uint32_t count = status_number(pid, "Threads", STATUS_FIRST);
        g_autoptr(GArray) tids = proc_threads(pid);
        for (guint i = 0; i < tids->len; i++) {
            struct member member = {.tid = g_array_index(tids, uint32_t, i)};
            if (g_hash_table_add(known, GUINT_TO_POINTER(member.tid)))
                g_array_append_val(hold->members, member);
        }
        bool has_changed = tids->len < count, waits = false;
        for (guint i = 0; i < hold->members->len && !hold->cause; i++) {
            struct member *member = &g_array_index(hold->members, struct member, i);
            unsigned before = member->state;
            if (member->state == UNTOUCHED)
                interrupt(hold, member);
            look_for_stop(member);
            waits |= is_worth_waiting_for(pid, member, waited_ns);
            has_changed |= member->state != before;
        }
        is_done = !waits && (!has_changed || waited_ns > STOP_PATIENCE_NS);
        if (waits && !has_changed)
            g_usleep(ROUND_NAP_US);
    }
}

/* Returns whether there were any. */
static bool release_allocating(const struct process_hold *hold)
{
    bool found = false;
    for (guint i = 0; i < hold->members->len; i++) {
        struct member *member = &g_array_index(hold->members, struct member, i);
        if (member->would_run &&
            in_libc_may_be_allocating(&hold->process->space, hold->libc_code, member->tid) &&
            ptrace(PTRACE_DETACH, member->tid, NULL, (long)member->signal) == 0) {
            *member = (struct member){.tid = member->tid};
            found = true;
        }
    }
    return found;
}

/* In a busy server some thread is always in malloc, so those go on while the others stay. */
static void stop_all_outside_malloc(struct process_hold *hold)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    stop_all(hold, known);
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MALLOC_PATIENCE_NS;
    for (int i = 1; i <= MOST_STRIDES && clock_ns(CLOCK_MONOTONIC) < deadline_ns; i++) {
        if (hold->cause || !release_allocating(hold))
            return;
        g_usleep((gulong)i * STRIDE_STEP_US);
        stop_all(hold, known);
    }
    hold->process->may_be_allocating = true;
}

static void read_registers(uint16_t machine, struct frozen_thread *thread)
{
    static const uint32_t sets[] = {NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE, NT_ARM_TLS};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        uint8_t bytes[CPU_LARGEST_VECTORS];
        size_t size = sizeof bytes;
        if (cpu_transfer(PTRACE_GETREGSET, (pid_t)thread->tid, (int)sets[i], bytes, &size))
            frozen_add_registers(thread, machine, sets[i], bytes, size);
    }
}

static void add_thread(struct frozen_process *process, const struct member *member)
{
    struct frozen_thread *thread = frozen_add_thread(process, member->tid);
    g_autofree char *status = proc_load_thread(process->pid, member->tid, "status");
    if (status) {
        const char *name = status + strlen("Name:\t");
        g_strlcpy(thread->name, name, MIN(strcspn(name, "\n") + 1, sizeof thread->name));
        uint32_t inner_tid = status_number_in(status, "NSpid", STATUS_LAST);
        thread->inner_tid = inner_tid ? inner_tid : member->tid;
    }
    if (member->state == STOPPED) {
        read_registers(process->machine, thread);
        return;
    }
    struct proc_call call;
    thread->is_in_call = proc_call_read(process->pid, member->tid, &call);
    thread->sp = call.sp;
    thread->pc = call.pc;
    g_array_append_vals(thread->registers, call.arguments, G_N_ELEMENTS(call.arguments));
}

static void *act_as_tracer(void *data)
{
    struct process_hold *hold = data;
    hold->start_ns = clock_ns(CLOCK_MONOTONIC);
    stop_all_outside_malloc(hold);
    struct member *members = (struct member *)hold->members->data;
    for (guint i = 0; i < hold->members->len && !hold->cause; i++)
        if (members[i].state != GONE)
            add_thread(hold->process, &members[i]);
    g_async_queue_push(hold->ready, hold);
    /* One that stops late has its call put right as well. */
    for (bool goes_on = true; goes_on;) {
        goes_on = task_rest(&hold->tracer, REAPING_US);
        for (guint i = 0; i < hold->members->len; i++)
            look_for_stop(&members[i]);
    }
    for (guint i = 0; i < hold->members->len; i++)
        if (members[i].state == STOPPED)
            ptrace(PTRACE_DETACH, members[i].tid, NULL, (long)members[i].signal);
    hold->end_ns = clock_ns(CLOCK_MONOTONIC);
    return NULL;
}

/* An exec waits for the threads that it has killed to be collected, and PTRACE_SEIZE for the exec.
 */
static void collect_dead_threads(uint32_t pid)
{
    g_autoptr(GArray) tids = proc_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        uint32_t tid = g_array_index(tids, uint32_t, i);
        siginfo_t report;
        if (tid != pid && peek(tid, &report) && report.si_pid && report.si_code != CLD_TRAPPED)
            waitid(P_PID, tid, &report, __WALL | WEXITED | WNOHANG);
    }
}

/* glibc gives the kernel a list that lies in the thread's descriptor. On x86-64 that starts at the
 * thread pointer, with its own address in its first and third words. */
static uint64_t find_thread_pointer(const struct address_space *space, uint32_t tid)
{
    uint64_t list = 0, size = 0, words[LARGEST_DESCRIPTOR / sizeof(uint64_t)];
    if (syscall(SYS_get_robust_list, tid, &list, &size) != 0 || list < sizeof words)
        return 0;
    address_space_read(space, list - sizeof words, words, sizeof words);
    for (size_t i = G_N_ELEMENTS(words) - 2; i-- > 0;)
        if (words[i] == list - sizeof words + i * sizeof *words && words[i + 2] == words[i])
            return words[i];
    return 0;
}

static void describe(struct frozen_process *process, const struct frozen_files *files)
{
    CLEANUP(fd_close) int fd = proc_open(process->pid, "auxv", O_RDONLY);
    for (Elf64_auxv_t entry; read(fd, &entry, sizeof entry) == sizeof entry;)
        g_array_append_val(process->auxv, entry);
    g_strfreev(frozen_find_arguments(process));
    process->command = proc_load_words(process->pid, "cmdline");
    frozen_find_modules(process, files, UINT64_MAX);
    unsigned loose = 0;
    for (guint i = 0; i < process->threads->len; i++) {
        struct frozen_thread *thread = &g_array_index(process->threads, struct frozen_thread, i);
        loose += !thread->is_held;
        if (!thread->is_held)
            thread->thread_pointer = find_thread_pointer(&process->space, thread->tid);
    }
    if (loose)
        g_ptr_array_add(process->missing,
                        g_strdup_printf("%u of its threads could not be held without cutting a "
                                        "system call short, so their registers are unknown",
                                        loose));
}

/* Of the program, if it may be read, and otherwise of this one. */
static Elf64_Ehdr read_elf_header(uint32_t pid)
{
    Elf64_Ehdr header = {0};
    CLEANUP(fd_close) int fd = proc_open(pid, "exe", O_RDONLY);
    if (read(fd, &header, sizeof header) != sizeof header)
        header = (Elf64_Ehdr){.e_ident[EI_CLASS] = ELFCLASS64, .e_machine = OWN_MACHINE};
    return header;
}

static bool start_tracer(struct frozen_process *process, struct error *error)
{
    struct process_hold *hold = process->hold = g_new0(struct process_hold, 1);
    hold->process = process;
    hold->ready = g_async_queue_new();
    hold->members = g_array_new(FALSE, FALSE, sizeof(struct member));
    if (address_space_list(&process->space))
        hold->libc_code = in_libc_find_code(&process->space);
    /* Ctrl-Z would keep the process held for as long as this one is stopped. Other signals only
     * wait until the interrupted calls have been put right. */
    pthread_sigmask(SIG_BLOCK, SIGNALS(SIGTSTP, SIGTTIN, SIGTTOU), &hold->signals_before);
    sigset_t all = task_blockable_signals(), while_held;
    pthread_sigmask(SIG_BLOCK, &all, &while_held);
    bool started = task_start(&hold->tracer, TASK_USUAL, act_as_tracer, hold);
    while (started && !g_async_queue_timeout_pop(hold->ready, REAPING_US))
        collect_dead_threads(process->pid);
    pthread_sigmask(SIG_SETMASK, &while_held, NULL);
    if (!started)
        return error_set(error, "cannot start a thread");
    bool is_listed = address_space_list(&process->space);
    if (!is_listed || address_space_is_gone(&process->space))
        return error_set(error, "process %u: has just ended, or started another program",
                         process->pid);
    return !hold->cause ||
           refusal_explain_reading(process->pid, hold->refused_tid, hold->cause, error);
}

/* Before any thread is stopped, so that an exec meanwhile shows as the end of this memory. */
static bool open_memory(struct frozen_process *process, struct error *error)
{
    uint32_t pid = process->pid;
    if (address_space_open(&process->space, pid, error))
        return true;
    return errno == ESRCH ? error_set(error, "process %u: has ended, or is the kernel's", pid)
                          : refusal_explain_reading(pid, pid, errno, error);
}

bool process_hold(struct frozen_process *process, uint32_t pid, const struct frozen_files *files,
                  struct error *error)
{
    *process = (struct frozen_process){0};
    if (!refusal_foresee_reading(pid, error))
        return false;
    Elf64_Ehdr program = read_elf_header(pid);
    if (program.e_ident[EI_CLASS] != ELFCLASS64)
        return error_set(error, "process %u: is a 32-bit program, which cannot be inspected", pid);
    frozen_init(process);
    process->pid = pid;
    process->machine = program.e_machine;
    if (!open_memory(process, error) || !start_tracer(process, error)) {
        process_release(process, NULL);
        frozen_deinit(process);
        return false;
    }
    describe(process, files);
    return true;
}

bool process_release(struct frozen_process *process, uint64_t *held_ns)
{
    struct process_hold *hold = g_steal_pointer(&process->hold);
    if (!hold)
        return true;
    bool has_lasted = !address_space_is_gone(&process->space);
    task_finish(&hold->tracer);
    pthread_sigmask(SIG_SETMASK, &hold->signals_before, NULL);
    if (held_ns)
        *held_ns = hold->end_ns - hold->start_ns;
    g_async_queue_unref(hold->ready);
    g_array_unref(hold->members);
    g_free(hold);
    return has_lasted;
}

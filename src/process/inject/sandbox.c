#include "process/inject/sandbox.h"

#include "base/clock.h"
#include "process/inject/bpf.h"
#include "process/inject/guest_calls.h"
#include "process/inject/refusal.h"
#include "process/inject/tracee.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/proc_status.h"

#include <errno.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define NATIVE_CALLS AUDIT_ARCH_X86_64
#else
#define NATIVE_CALLS AUDIT_ARCH_AARCH64
#endif

#define OR_RISK_IT "--ignore-seccomp goes ahead at the risk of killing it"

enum { BETWEEN_TRIES_US = 1000 };
enum finding { FINDING_JUDGED, FINDING_BUSY, FINDING_UNREADABLE, FINDING_FAILED };

struct inquiry {
    uint32_t pid, tid;
    GPtrArray *calls;    /* const struct guest_call * */
    GPtrArray *harmful;  /* The names of some of them. */
    GHashTable *filters; /* GBytes, from all threads. */
    bool has_rehearsed;
    struct error *error;
    enum finding copying; /* How copy_filters() went. */
};

static void note_harm(struct inquiry *inquiry, const struct guest_call *call)
{
    if (!g_ptr_array_find_with_equal_func(inquiry->harmful, call->name, g_str_equal, NULL))
        g_ptr_array_add(inquiry->harmful, (char *)call->name);
}

static void judge_filter(gpointer filter, gpointer unused, gpointer data)
{
    (void)unused;
    struct inquiry *inquiry = data;
    size_t size = 0;
    const struct sock_filter *code = g_bytes_get_data(filter, &size);
    for (guint i = 0; i < inquiry->calls->len; i++) {
        const struct guest_call *call = inquiry->calls->pdata[i];
        struct bpf_word words[BPF_CALL_WORDS] = {{(uint32_t)call->number, true},
                                                 {NATIVE_CALLS, true}};
        struct bpf_word *word = &words[offsetof(struct seccomp_data, args) / sizeof(uint32_t)];
        for (int k = 0; k < GUEST_ARGUMENTS; k++) {
            bool is_known = call->arguments[k] != GUEST_ANY;
            *word++ = (struct bpf_word){(uint32_t)call->arguments[k], is_known};
            *word++ = (struct bpf_word){0, is_known};
        }
        if (!bpf_is_harmless(code, size / sizeof *code, words))
            note_harm(inquiry, call);
    }
}

static void copy_filters(struct tracee *tracee, void *data)
{
    struct inquiry *inquiry = data;
    g_autofree struct sock_filter *code = g_new(struct sock_filter, BPF_MAXINSNS);
    long length = 0;
    for (long i = 0; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tracee->tid, i, code)) >= 0; i++)
        g_hash_table_add(inquiry->filters, g_bytes_new(code, (size_t)length * sizeof *code));
    inquiry->copying = errno == ENOENT  ? FINDING_JUDGED
                       : errno == ESRCH ? FINDING_BUSY
                                        : FINDING_UNREADABLE;
}

/* What a runtime starts in a container has no parent there, but the filter of its first process. */
static uint32_t common_ancestor(uint32_t pid)
{
    struct proc_stat stat = {.parent_pid = (uint32_t)getpid()};
    do {
        if (stat.parent_pid && proc_descends_from(pid, stat.parent_pid))
            return stat.parent_pid;
    } while (proc_stat_read(stat.parent_pid, &stat));
    return pid_inside(pid) == pid ? 1 : 0;
}

static uint32_t count_filters(uint32_t tid)
{
    return status_number(tid, "Seccomp_filters", STATUS_FIRST);
}

/* Filters are inherited and never removed, so those who have added none have the same. */
static bool has_our_filters(const struct inquiry *inquiry)
{
    uint32_t count = count_filters((uint32_t)getpid());
    return count > 0 && count_filters(inquiry->tid) == count &&
           count_filters(common_ancestor(inquiry->pid)) == count;
}

static bool child_survives(const struct guest_call *call)
{
    pid_t child = fork();
    if (child == 0) {
        const long *with = call->arguments;
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
        syscall(call->number, with[0], with[1], with[2], with[3], with[4], with[5]);
        _exit(0);
    }
    int status = 0;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

/* Linux shows no filter to a process that has one, but a child can try each call. */
static void rehearse(struct inquiry *inquiry)
{
    for (guint i = 0; !inquiry->has_rehearsed && i < inquiry->calls->len; i++) {
        const struct guest_call *call = inquiry->calls->pdata[i];
        /* That one needs a frame, and no signal handler could return without it. */
        if (call->number != SYS_rt_sigreturn && !child_survives(call))
            note_harm(inquiry, call);
    }
    inquiry->has_rehearsed = true;
}

static bool is_filtered(uint32_t tid)
{
    g_autofree char *state = status_text(tid, "State", STATUS_FIRST);
    return state && state[0] != 'Z' && state[0] != 'X' &&
           status_number(tid, "Seccomp", STATUS_FIRST) != SECCOMP_MODE_DISABLED;
}

static enum finding look_at_thread(struct inquiry *inquiry)
{
    if (!is_filtered(inquiry->tid))
        return FINDING_JUDGED;
    if (has_our_filters(inquiry)) {
        rehearse(inquiry);
        return FINDING_JUDGED;
    }
    int cause = tracee_borrow(
        &(struct loan){inquiry->pid, (pid_t)inquiry->tid, copy_filters, .data = inquiry});
    /* It may have ended meanwhile. */
    if (!is_filtered(inquiry->tid))
        return FINDING_JUDGED;
    if (!cause || cause == EAGAIN || cause == ESRCH)
        return cause ? FINDING_BUSY : inquiry->copying;
    refusal_explain(inquiry->pid, cause, inquiry->error);
    return FINDING_FAILED;
}

static bool look_at_threads(struct inquiry *inquiry, uint64_t deadline_ns)
{
    g_autoptr(GArray) tids = proc_threads(inquiry->pid);
    enum finding finding = FINDING_JUDGED;
    for (guint i = 0; i < tids->len && finding == FINDING_JUDGED; i++) {
        inquiry->tid = g_array_index(tids, uint32_t, i);
        while ((finding = look_at_thread(inquiry)) == FINDING_BUSY &&
               clock_ns(CLOCK_MONOTONIC) < deadline_ns)
            g_usleep(BETWEEN_TRIES_US);
    }
    if (finding == FINDING_BUSY)
        error_set(inquiry->error,
                  "process %u: its thread %u has a seccomp filter, and could not be stopped to "
                  "read it; try again, or " OR_RISK_IT,
                  inquiry->pid, inquiry->tid);
    if (finding == FINDING_UNREADABLE)
        error_set(inquiry->error,
                  "process %u: has a seccomp filter that cannot be checked from here; use sudo "
                  "outside any container or sandbox, or " OR_RISK_IT,
                  inquiry->pid);
    return finding == FINDING_JUDGED;
}

bool sandbox_check(uint32_t pid, enum sandbox_purpose purpose, uint64_t limit_ns,
                   struct error *error)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    const struct guest_call *lists[] = {guest_calls_to_unhook, guest_calls_to_record};
    for (size_t i = 0; i < (purpose == SANDBOX_TO_RECORD ? 2 : 1); i++)
        for (const struct guest_call *call = lists[i]; call->name; call++)
            g_ptr_array_add(calls, (struct guest_call *)call);
    g_autoptr(GPtrArray) harmful = g_ptr_array_new();
    g_autoptr(GHashTable) filters =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct inquiry inquiry = {pid, 0, calls, harmful, filters, false, .error = error};
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!look_at_threads(&inquiry, now_ns + MIN(limit_ns, UINT64_MAX - now_ns)))
        return false;
    g_hash_table_foreach(filters, judge_filter, &inquiry);
    if (harmful->len == 0)
        return true;
    g_ptr_array_add(harmful, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)harmful->pdata);
    return error_set(error,
                     "process %u: its seccomp filter may kill it for system calls that heapledger "
                     "needs (%s); allow them, or " OR_RISK_IT,
                     pid, names);
}

#include "supervisor/run/descendants.h"

#include "base/clock.h"
#include "process/launch/witness.h"
#include "process/procfs/survey.h"
#include "supervisor/resident/rss_schedule.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A briefer run is judged by what the kernel has counted at its end. */
#define FIRST_SEARCH_NS (3 * MILLISECOND_NS)

enum { MOST_IDLE_PER_SEARCH = 400, SECOND_LOOK_US = 10000 };

/* What the kernel has counted is read first: the images of those children are then in the list. */
static bool check_waited_children(struct watcher *watcher, uint32_t pid)
{
    struct proc_stat stat = {0};
    proc_stat_read(pid, &stat);
    if (!stat.faults_of_children)
        return false;
    watcher_discover(watcher);
    uint32_t number = watcher_number_of(watcher, pid);
    if (number)
        unrecorded_check_parent(&watcher->unrecorded, &stat,
                                run_status_image(&watcher->status, number - 1)->offset);
    return true;
}

void descendants_search(struct descendants *descendants)
{
    struct watcher *watcher = descendants->watcher;
    uint64_t now_ns = watcher_now(watcher);
    if (now_ns < MAX(descendants->search_due_ns, FIRST_SEARCH_NS) || !watcher->unrecorded.is_wanted)
        return;
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GHashTable) recorded = g_hash_table_new(NULL, NULL);
    FOR_EACH_WATCHED (watched, watcher) {
        /* One that cannot be measured may have become another program. */
        if (!watched->ended && !watched->failures)
            g_hash_table_add(recorded, GUINT_TO_POINTER(watched->pid));
    }
    unrecorded_search(&watcher->unrecorded, recorded);
    GHashTableIter pids;
    g_hash_table_iter_init(&pids, recorded);
    for (gpointer pid; g_hash_table_iter_next(&pids, &pid, NULL);)
        check_waited_children(watcher, GPOINTER_TO_UINT(pid));
    descendants->search_due_ns =
        now_ns + watcher_rest_ns(now_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns,
                                 MOST_IDLE_PER_SEARCH);
}

/* Waiting takes away what the kernel has counted of a child. Returns one that has ended, stopped or
 * continued; zero if none has; or -1 if none is left. */
static pid_t inspect_child(struct watcher *watcher)
{
    siginfo_t child = {0};
    struct rusage usage = {0};
    /* Only the system call has the last argument. */
    if (syscall(SYS_waitid, P_ALL, 0, &child, WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT,
                &usage) != 0)
        return -1;
    /* That is the catcher's business, and it sends SIGCHLD when it is done. */
    if (child.si_code == CLD_TRAPPED)
        return 0;
    if (child.si_pid && child.si_code != CLD_STOPPED && child.si_code != CLD_CONTINUED &&
        (watcher->unrecorded.owns_orphans ||
         (uint32_t)child.si_pid == watcher->unrecorded.first_pid)) {
        watcher->largest_resident =
            MAX(watcher->largest_resident, (uint64_t)usage.ru_maxrss * 1024);
        check_waited_children(watcher, (uint32_t)child.si_pid);
    }
    return child.si_pid;
}

bool descendants_reap(struct descendants *descendants)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = inspect_child(descendants->watcher)) > 0) {
        bool is_first = pid == descendants->relay.child;
        if (relay_reap(&descendants->relay, pid, &status) <= 0)
            continue;
        if (is_first)
            descendants->wait_status = status;
        descendants->reaped_ns = watcher_note_death(descendants->watcher, (uint32_t)pid, status);
    }
    return pid == 0;
}

/* An image that seems older than `since_ns` has its pid from another namespace. */
static uint32_t find_running(const struct watcher *watcher, uint64_t since_ns)
{
    FOR_EACH_WATCHED (watched, watcher) {
        if (!watched->ended && survey_is_recent(watched->pid, since_ns))
            return watched->pid;
    }
    return 0;
}

static uint32_t find_survivor(const struct descendants *descendants)
{
    struct survey_marks marks = {descendants->watcher->workspace->ledger_inode, LEDGER_FILE_NAME,
                                 descendants->settings[0], descendants->launch_ns,
                                 (uint32_t)witness_pid()};
    uint32_t pid = find_running(descendants->watcher, descendants->launch_ns);
    return pid ? pid : survey_find(&marks);
}

bool descendants_run(struct descendants *descendants)
{
    bool has_children = descendants_reap(descendants);
    if (descendants->relay.child)
        return true;
    if (descendants->only_first)
        return false;
    if (descendants->are_children)
        return has_children;
    if (survey_is_recent(descendants->survivor, descendants->launch_ns) ||
        (descendants->survivor = find_survivor(descendants)))
        return true;
    /* One look can miss a process in the middle of fork or exec. */
    g_usleep(SECOND_LOOK_US);
    return (descendants->survivor = find_survivor(descendants)) != 0;
}

/* Returns NULL if several namespaces have such a process. */
static struct watched *find_by_inner_pid(const struct watcher *watcher, uint32_t inner_pid)
{
    struct watched *found = NULL;
    FOR_EACH_WATCHED (watched, watcher) {
        if (watched->ended || watched->inner_pid != inner_pid)
            continue;
        if (found)
            return NULL;
        found = watched;
    }
    return found;
}

bool descendants_measure_exit(struct descendants *descendants, uint32_t inner_pid)
{
    struct watcher *watcher = descendants->watcher;
    watcher_discover(watcher);
    struct watched *watched = find_by_inner_pid(watcher, inner_pid);
    if (!watched)
        return false;
    watcher_refresh(watcher, watched);
    rss_schedule_measure(watcher, watched, OCCASION_EXIT);
    const struct resident latest = watcher_status(watcher, watched)->latest;
    if (check_waited_children(watcher, watched->pid) || watcher->status.images->len > 1 ||
        !latest.at_exit)
        return false;
    watcher->largest_resident = MAX(watcher->largest_resident, latest.high_water);
    return descendants->are_children && inner_pid == (uint32_t)descendants->relay.child;
}

#include "supervisor/run/early_seal.h"

#include "base/clock.h"
#include "process/launch/witness.h"
#include "process/procfs/proc_stat.h"

#include <glib.h>
#include <unistd.h>

/* The libraries' destructors run after the process has called. */
#define LOOK_FOR_NS (50 * MILLISECOND_NS)
#define BETWEEN_LOOKS_NS (MILLISECOND_NS / 4)

void early_seal_expect(struct early_seal *start, uint32_t pid, uint64_t now_ns)
{
    *start = (struct early_seal){pid, now_ns + LOOK_FOR_NS};
}

uint64_t early_seal_patience_ns(const struct early_seal *start, uint64_t now_ns)
{
    return now_ns < start->look_until_ns ? BETWEEN_LOOKS_NS : UINT64_MAX;
}

/* Whether its children are `expected`, or none for zero. The witness is no part of the program. */
static bool has_just_child(uint32_t pid, uint32_t expected)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/children", pid, pid);
    g_autofree char *listed = NULL;
    if (!g_file_get_contents(path, &listed, NULL, NULL))
        return false;
    bool is_found = expected == 0;
    char *cursor = listed;
    for (uint64_t child; (child = g_ascii_strtoull(cursor, &cursor, 10));) {
        if (child != expected && child != (uint64_t)witness_pid())
            return false;
        is_found |= child == expected;
    }
    return is_found;
}

/* In this order, since orphans pass from the first list to the second. */
static bool is_last_descendant(uint32_t pid)
{
    return has_just_child(pid, 0) && has_just_child((uint32_t)getpid(), pid);
}

/* To those who may not read this link, /proc gives a status of zero. */
static bool shows_status(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/cwd", pid);
    return readlink(path, &(char){0}, 1) > 0;
}

bool early_seal_is_due(struct early_seal *start, uint64_t now_ns, int *wait_status)
{
    struct proc_stat stat;
    if (now_ns >= start->look_until_ns || !proc_stat_read(start->pid, &stat) || !stat.is_leaving)
        return false;
    start->look_until_ns = 0;
    /* The first reading may be from just before the memory went, when other rules held. */
    if (!is_last_descendant(start->pid) || !shows_status(start->pid) ||
        !proc_stat_read(start->pid, &stat))
        return false;
    *wait_status = stat.wait_status;
    return true;
}

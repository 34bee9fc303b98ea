#include "supervisor/run/early_seal.h"

#include "base/clock.h"
#include "process/launch/witness.h"
#include "process/procfs/proc_file.h"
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

/* In this order, since orphans pass from the first list to the second. The witness is no part of
 * the program. */
static bool is_last_descendant(uint32_t pid)
{
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    proc_add_children(pid, children);
    proc_add_children((uint32_t)getpid(), children);
    guint others = 0;
    bool is_found = false;
    for (guint i = 0; i < children->len; i++) {
        uint32_t child = g_array_index(children, uint32_t, i);
        is_found |= child == pid;
        others += child != pid && child != (uint32_t)witness_pid();
    }
    return is_found && !others;
}

bool early_seal_is_due(struct early_seal *start, uint64_t now_ns, int *wait_status)
{
    struct proc_stat stat;
    if (now_ns >= start->look_until_ns || !proc_stat_read(start->pid, &stat) || !stat.is_leaving)
        return false;
    start->look_until_ns = 0;
    /* To those who may not read this link, /proc gives a status of zero. */
    g_autofree char *folder = proc_link(start->pid, "cwd");
    /* The first reading may be from just before the memory went, when other rules held. */
    if (!folder || !is_last_descendant(start->pid) || !proc_stat_read(start->pid, &stat))
        return false;
    *wait_status = stat.wait_status;
    return true;
}

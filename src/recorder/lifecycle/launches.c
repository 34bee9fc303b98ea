#include "recorder/lifecycle/launches.h"

#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

/* Counted in short waits, since the whole job may be stopped for a while. */
enum { WAIT_NS = 100 * 1000 * 1000, MOST_WAITS = 100 };

static struct launch claim_slot(struct ledger_header *ledger, const char *path, uint64_t flags)
{
    uint64_t claim = flags | os_call(gettid) << 32 | os_call(getpid);
    for (size_t i = 0; i < LEDGER_RECORDER_LAUNCH_SLOTS; i++) {
        struct ledger_launch *slot = &ledger->launches[i];
        uint64_t vacant = 0;
        if (slot->claim || !atomic_compare_exchange_strong(&slot->claim, &vacant, claim))
            continue;
        slot->start_ns = os_now_ns(CLOCK_MONOTONIC);
        struct text name = text_in(slot->name, sizeof slot->name);
        text_add(&name, text_base_name(path));
        slot->wants_catch = false;
        slot->answer = 0;
        return (struct launch){slot, claim, &ledger->catcher};
    }
    return (struct launch){0};
}

struct launch launches_announce(struct ledger_header *ledger, const char *path, bool as_child)
{
    return claim_slot(ledger, path, as_child ? LEDGER_LAUNCH_BY_PARENT : 0);
}

static bool is_unanswered(struct launch launch, uint32_t answer)
{
    return launch.slot->claim == launch.claim && launch.slot->answer == answer;
}

/* Returns false if the answer stays as it is. */
static bool tell_catcher(struct launch launch, bool wants_catch, uint32_t answer)
{
    struct ledger_catcher *catcher = launch.catcher;
    launch.slot->wants_catch = wants_catch;
    catcher->wakeups++;
    os_call(futex, &catcher->wakeups, FUTEX_WAKE, 1);
    for (int waits = 0;
         waits < MOST_WAITS && catcher->owner & FUTEX_TID_MASK && is_unanswered(launch, answer);)
        waits += os_call(futex, &launch.slot->answer, FUTEX_WAIT, answer,
                         &(struct timespec){.tv_nsec = WAIT_NS}) != -EINTR;
    return !is_unanswered(launch, answer);
}

struct launch launches_announce_static(struct ledger_header *ledger, const char *path,
                                       bool as_child)
{
    struct launch launch =
        claim_slot(ledger, path, LEDGER_LAUNCH_STATIC | (as_child ? LEDGER_LAUNCH_BY_PARENT : 0));
    if (!launch.slot)
        return launch;
    launch.slot->pid_namespace = (uint32_t)os_pid_namespace();
    if (!tell_catcher(launch, true, 0)) {
        launch.slot->wants_catch = false;
        launch.slot->answer = LEDGER_OBSTACLE_NO_SUPERVISOR;
    }
    return launch;
}

void launches_started(struct launch launch, uint32_t pid)
{
    if (launch.slot)
        atomic_compare_exchange_strong(&launch.slot->claim, &launch.claim, pid);
}

void launches_note_unreachable(struct ledger_header *ledger, const char *path)
{
    launches_started(launches_announce(ledger, path, true), LEDGER_LAUNCH_NO_PID);
}

void launches_failed(struct launch launch)
{
    if (launch.slot && is_unanswered(launch, LEDGER_LAUNCH_SEIZED))
        tell_catcher(launch, false, LEDGER_LAUNCH_SEIZED);
    launches_started(launch, 0);
}

void launches_forget_unless_used(struct launch launch)
{
    if (launch.slot && !ledger_obstacle_of(launch.slot->answer))
        launches_failed(launch);
}

/* Returns false if the claim changed meanwhile. */
static bool free_if_ours(struct ledger_launch *slot, uint32_t pid, const char *name)
{
    uint64_t claim = slot->claim;
    bool by_parent = claim & LEDGER_LAUNCH_BY_PARENT;
    if (ledger_obstacle_of(slot->answer) || (by_parent && claim & LEDGER_LAUNCH_STATIC))
        return true;
    /* Siblings of one name cannot be told apart yet. Freeing just one could strand our own. */
    bool ours = by_parent ? (uint32_t)claim == os_call(getppid) &&
                                strncmp(slot->name, name, sizeof slot->name - 1) == 0
                          : (uint32_t)claim == pid;
    return ours ? atomic_compare_exchange_strong(&slot->claim, &claim, 0) : slot->claim == claim;
}

void launches_arrive(struct ledger_header *ledger, const char *path)
{
    uint32_t pid = os_call(getpid);
    for (size_t i = 0; i < LEDGER_LAUNCH_SLOTS; i++)
        while (!free_if_ours(&ledger->launches[i], pid, text_base_name(path))) {
        }
}

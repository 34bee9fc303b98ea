#include "recorder/lifecycle/launches.h"

#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <string.h>

/* Above the pid, a claim has this bit while the pid is the parent's, and then the caller's tid,
 * so that two threads' claims differ. */
#define CLAIM_BY_PARENT (UINT64_C(1) << 63)

struct launch launches_announce(struct ledger_header *ledger, const char *path, bool as_child)
{
    uint64_t claim = (as_child ? CLAIM_BY_PARENT : 0) | os_call(gettid) << 32 | os_call(getpid);
    for (size_t i = 0; i < LEDGER_RECORDER_LAUNCH_SLOTS; i++) {
        struct ledger_launch *slot = &ledger->launches[i];
        uint64_t vacant = 0;
        if (slot->claim || !atomic_compare_exchange_strong(&slot->claim, &vacant, claim))
            continue;
        slot->start_ns = os_now_ns(CLOCK_MONOTONIC);
        struct text name = text_in(slot->name, sizeof slot->name);
        text_add(&name, text_base_name(path));
        return (struct launch){slot, claim};
    }
    return (struct launch){0};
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
    launches_started(launch, 0);
}

/* Returns false if the claim changed meanwhile. */
static bool free_if_ours(struct ledger_launch *slot, uint32_t pid, const char *name)
{
    uint64_t claim = slot->claim;
    bool by_parent = claim & CLAIM_BY_PARENT;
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

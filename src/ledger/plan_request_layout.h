/* How a recorder asks the supervisor for a module's plan.
 *
 * It fills in a request in a chunk of its own, queues it and waits. If there is a plan, it claims
 * room of that size and asks again. The supervisor marks the modules that have none in the header,
 * so that most processes ask nothing.
 */
#ifndef LEDGER_PLAN_REQUEST_LAYOUT_H
#define LEDGER_PLAN_REQUEST_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

enum { PLAN_MARK_SLOTS = 1024, PLAN_MARK_PROBES = 8 };

struct plan_queue {
    _Atomic uint64_t
        request; /* Whoever finds it zero may put one here. The supervisor clears it. */
    _Atomic uint32_t wakeups;   /* Counts those who have. */
    _Atomic uint32_t heartbeat; /* Goes on while a plan is being made. */
    _Atomic uint32_t is_served; /* Cleared by whoever has waited in vain. */
    uint32_t reserved;
};

struct plan_request {
    _Atomic uint32_t is_answered;
    uint32_t plan_size; /* Zero if there is none. */
    uint64_t room, room_size;
    uint32_t pid, mark;
    /* As in struct ledger_module. */
    uint64_t bias, start, end, modified_ns;
    uint32_t build_id_size;
    uint8_t build_id[64];
    char path[3960];
};

static inline uint32_t plan_mark_slot(uint32_t mark, uint32_t probe)
{
    return (mark / 2 + probe) % PLAN_MARK_SLOTS;
}

#endif

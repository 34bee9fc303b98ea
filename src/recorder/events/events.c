#include "recorder/events/events.h"

#include "recorder/accounting/shadow.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/startup.h"
#include "recorder/loader/allocator_code.h"
#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/clock.h"
#include "recorder/support/map.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"
#include "recorder/support/wiped.h"

enum { MOVE_SLOTS = 256, YIELDS = 100, NAP_NS = 100 * 1000, TIMEOUT_NAPS = 10 * 1000 };

/* A free is passed on before the call, but realloc and munmap only after it, when another thread
 * may have the address already. So they announce it here, and that thread waits its turn. */
struct move_table {
    const void *_Atomic moving[MOVE_SLOTS];
    _Atomic uint32_t generation; /* Zero after fork, when thread ids must be asked for again. */
};

static event_sink *_Atomic sinks[EVENT_SINKS];
static struct move_table *move_table;
static struct range own_code;

bool events_connect(enum event_sink_id id, event_sink *sink)
{
    struct loaded_module self;
    if (!move_table && loaded_describe(dynamic_self(), &self)) {
        own_code = self.range;
        move_table = wiped_create(sizeof *move_table);
    }
    if (!move_table)
        return false;
    sinks[id] = sink;
    modes |= 1U << id;
    return true;
}

void events_disconnect(enum event_sink_id id)
{
    modes &= ~(1U << id);
    sinks[id] = NULL;
}

static const void *_Atomic *move_slot(const void *block)
{
    return &move_table->moving[hash_mix((uintptr_t)block) % MOVE_SLOTS];
}

/* The mover may have been stopped, or have thrown, so its announcement expires. */
static COLD void await_move(const void *block)
{
    const void *_Atomic *slot = move_slot(block);
    for (int i = 0; i < YIELDS && *slot == block; i++)
        os_call(sched_yield);
    for (int i = 0; i < TIMEOUT_NAPS && *slot == block; i++)
        os_call(nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    if (*slot == block)
        atomic_compare_exchange_strong(slot, &block, NULL);
}

/* A signal handler never waits for the move that it has interrupted, which could not go on. */
static void announce_move(struct event *event)
{
    const void *block = event->old;
    event->interrupted_move = tls.events.moving;
    if (event->interrupted_move && *move_slot(block) == event->interrupted_move)
        return;
    tls.events.moving = block;
    event->moving = true;
    const void *other = NULL;
    for (; !atomic_compare_exchange_strong(move_slot(block), &other, block); other = NULL)
        await_move(other);
}

static void pass_on(const struct event *event)
{
    for (size_t i = 0; i < EVENT_SINKS; i++) {
        event_sink *sink = sinks[i];
        if (sink)
            sink(event);
    }
}

/* An allocator's entry points call one another, and only the outermost is the program's call. */
static bool is_part_of_outer_call(const struct event *event)
{
    uintptr_t pc = arch_strip_return_address(event->caller.pc);
    return event->nested && (range_holds(own_code, pc) || allocator_code_holds(pc));
}

void events_begin(struct event *event)
{
    if (UNLIKELY(modes & MODE_UNBOUND))
        startup();
    struct event_tls *state = &tls.events;
    event->nested = state->inside_call;
    state->inside_call = true;
    event->ignored |= !(modes & MODE_SINKS) || tls.muted || is_part_of_outer_call(event);
    if (event->ignored)
        return;
    if (modes & 1U << EVENTS_TO_LEDGER && event->old && event_is_of_heap(event)) {
        struct shadow_block entry = shadow_peek(event->old);
        event->old_size = entry.size;
        event->old_site = entry.site;
    }
    if (event_is_free(event)) {
        pass_on(event);
        event->ignored = true;
    } else if (event->old) {
        announce_move(event);
    }
}

void events_end(struct event *event)
{
    tls.events.inside_call = event->nested;
    if (UNLIKELY(tls.events.lsan_disabled) && event->block && event_is_of_heap(event))
        shadow_ignore(event->block);
    if (event->ignored)
        return;
    const void *old = event->old;
    if (event->block && event->block != old && UNLIKELY(*move_slot(event->block) == event->block) &&
        event->block != tls.events.moving && event->block != event->interrupted_move)
        await_move(event->block);
    pass_on(event);
    if (event->moving) {
        atomic_compare_exchange_strong(move_slot(old), &old, NULL);
        tls.events.moving = event->interrupted_move;
    }
}

void *events_end_with(struct event *event, void *block)
{
    event->block = block;
    event->failed = !block && (!event->old || event->size);
    events_end(event);
    return block;
}

uint32_t events_thread_id(void)
{
    static _Atomic uint32_t latest_generation;
    if (!move_table->generation)
        move_table->generation = ++latest_generation;
    struct event_tls *state = &tls.events;
    if (state->generation != move_table->generation) {
        state->thread_id = os_call(gettid);
        state->generation = move_table->generation;
    }
    return state->thread_id;
}

uint64_t events_now_ns(clockid_t clock)
{
    return clock_now_ns(clock) ?: os_now_ns(clock);
}

bool events_new_is_unrounded;

size_t event_size_for_libc(const struct event *event)
{
    if (event->call != LEDGER_CALL_NEW && event->call != LEDGER_CALL_NEW_ARRAY)
        return event->size;
    size_t unit = event->alignment && !events_new_is_unrounded ? event->alignment : 1;
    return event->size ? (event->size + unit - 1) & -unit : unit;
}

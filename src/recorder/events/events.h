/* Hands each call, as an event, to the sinks that want them one by one.
 *
 * A hook tests events_needed() where it would test whether the recorder has started, so that
 * events cost nothing while no sink is connected. Otherwise it brackets the call with
 * events_begin() and events_end(). Sinks are called from any thread, and one that keeps events in
 * the order of its own lock sees every address released before it is handed out again.
 */
#ifndef RECORDER_EVENTS_EVENTS_H
#define RECORDER_EVENTS_EVENTS_H

#include "ledger/event_layout.h"
#include "recorder/support/modes.h"
#include "recorder/unwind/trail.h"

#include <time.h>

struct event {
    unsigned call; /* enum ledger_call or enum ledger_event_call */
    struct position caller;
    const void *block; /* What the call returned, or NULL. */
    const void *old;   /* What it frees, resizes or unmaps. */
    size_t size, alignment;
    /* How much mremap and brk release. While the ledger is connected, also a block's old entry. */
    size_t old_size;
    uint32_t old_site;
    /* calloc's factors; a locking call's first argument; mmap's hint, protection, flags,
     * descriptor and offset. */
    long arguments[5];
    bool failed;

    bool ignored;        /* The sinks are not to hear of it. */
    bool nested, moving; /* From events_begin() to events_end(). */
    const void *interrupted_move;
};

/* In a hook: an event of its caller's. */
#define EVENT(call, ...) ((struct event){call, {CALLER}, __VA_ARGS__})

typedef void event_sink(const struct event *event);

enum event_sink_id { EVENTS_TO_LOG, EVENTS_TO_LEDGER, EVENTS_TO_FRONT_END, EVENT_SINKS };

_Static_assert(MODE_SINKS == (1 << EVENT_SINKS) - 1, "each sink has a bit");

static ALWAYS_INLINE bool events_needed(void)
{
    return UNLIKELY(modes_any(~(uint32_t)(MODE_SAMPLED | MODE_SHORTCUT)));
}

/* Call after loaded_init(). Fails for lack of memory. */
bool events_connect(enum event_sink_id id, event_sink *sink);
/* Calls that are under way may still reach the sink. */
void events_disconnect(enum event_sink_id id);

/* It also starts the recorder if need be. The call that follows may throw. */
void events_begin(struct event *event);
void events_end(struct event *event);

/* Ends an allocation that fails by returning NULL, and returns `block`. */
void *events_end_with(struct event *event, void *block);

/* The calling thread's id and the time, without a system call each time. */
uint32_t events_thread_id(void);
uint64_t events_now_ns(clockid_t clock);

/* Whether the C++ runtime serves an aligned operator with posix_memalign, which takes any size. */
extern INTERNAL bool events_new_is_unrounded;

/* What the C++ runtime would ask of malloc or aligned_alloc, or else the event's own size. */
size_t event_size_for_libc(const struct event *event);

static inline bool event_is_free(const struct event *event)
{
    return event->call == LEDGER_EVENT_FREE || event->call == LEDGER_EVENT_CFREE;
}

static inline bool event_is_of_heap(const struct event *event)
{
    return ledger_event_is_of_heap(event->call);
}

/* Of an allocation. */
static inline bool event_is_resize(const struct event *event)
{
    return event->old || event->call == LEDGER_CALL_REALLOC ||
           event->call == LEDGER_CALL_REALLOCARRAY;
}

static inline bool event_is_mmap(const struct event *event)
{
    return event->call >= LEDGER_CALL_MMAP && event->call < LEDGER_CALL_MREMAP;
}

#endif

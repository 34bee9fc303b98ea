/* Hands each call, as an event, to the sinks that want them one by one.
 *
 * A hook tests events_detour() where it would test whether the recorder has started, so that
 * events cost nothing while no sink is connected. Otherwise it brackets the call with
 * events_begin() and events_end(). Sinks are called from any thread, and one that keeps events in
 * the order of its own lock sees every address released before it is handed out again.
 */
#ifndef RECORDER_EVENTS_EVENTS_H
#define RECORDER_EVENTS_EVENTS_H

#include "ledger/layout.h"
#include "recorder/compiler.h"
#include "recorder/unwind/trail.h"

/* The calls that only events name. They go on from enum ledger_call. */
enum event_call {
    EVENT_FREE = LEDGER_CALL_COUNT,
    EVENT_CFREE,
    EVENT_MUNMAP,
    EVENT_MLOCK,
    EVENT_MUNLOCK,
    EVENT_MLOCKALL,
    EVENT_MUNLOCKALL,
};

struct event {
    unsigned call; /* enum ledger_call or enum event_call */
    struct position caller;
    const void *block; /* What the call returned, or NULL. */
    const void *old;   /* What it frees, resizes, unmaps or locks. */
    size_t size, alignment;
    /* calloc's two factors, mlockall's flags, the length that mremap releases, or mmap's hint,
     * protection, flags, descriptor and offset. */
    long arguments[5];
    bool failed;

    bool ignored;        /* The sinks are not to hear of it. */
    bool nested, moving; /* From events_begin() to events_end(). */
};

typedef void event_sink(const struct event *event);

enum event_outlet { EVENTS_TO_LOG, EVENTS_TO_LEDGER, EVENTS_TO_FRONT_END, EVENT_OUTLETS };

/* A bit for each outlet in use, and this one until the hooks have something to forward to. */
enum { EVENTS_UNBOUND = 1 << EVENT_OUTLETS };
extern INTERNAL _Atomic uint32_t events_detours;

static ALWAYS_INLINE bool events_detour(void)
{
    /* Relaxed: a call that races with a change may fall on either side of it. */
    return UNLIKELY(atomic_load_explicit(&events_detours, memory_order_relaxed));
}

/* Call after loaded_init(). Fails for lack of memory. */
bool events_connect(enum event_outlet outlet, event_sink *sink);
/* Calls that are under way may still reach the sink. */
void events_disconnect(enum event_outlet outlet);

/* It also starts the recorder if need be. The call that follows may throw. */
void events_begin(struct event *event);
void events_end(struct event *event);

/* Ends an allocation that fails by returning NULL, and returns `block`. */
void *events_end_with(struct event *event, void *block);

/* The calling thread's id, without a system call each time. */
uint32_t events_thread_id(void);

static inline bool event_is_free(const struct event *event)
{
    return event->call == EVENT_FREE || event->call == EVENT_CFREE;
}

static inline bool event_is_of_heap(const struct event *event)
{
    return event_is_free(event) || event->call < LEDGER_CALL_MMAP;
}

#endif

/* Picks a recording's events by process, thread, time and size. */
#ifndef ANALYSIS_EVENT_FILTER_H
#define ANALYSIS_EVENT_FILTER_H

#include "profile/event.h"

/* Bounds are inclusive. */
struct event_filter {
    const bool *processes; /* By id, or NULL for all. */
    GArray *threads;       /* Of uint32_t, or NULL for all. */
    uint64_t from_ns, to_ns;
    uint64_t min_size, max_size;
};

#define EVENT_FILTER_ALL ((struct event_filter){.to_ns = UINT64_MAX, .max_size = UINT64_MAX})

static inline bool event_filter_has_size(const struct event_filter *filter, uint64_t size)
{
    return size >= filter->min_size && size <= filter->max_size;
}

/* Visits the events that pass. A free passes by its block's size, and a realloc by either size. */
bool event_filter_visit(const struct event_filter *filter, const struct profile *profile,
                        event_visitor *visitor, void *context, struct error *error);

#endif

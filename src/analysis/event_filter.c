#include "analysis/event_filter.h"

struct filtering {
    const struct event_filter *filter;
    event_visitor *visitor;
    void *context;
};

static bool has_thread(const GArray *threads, uint32_t thread)
{
    for (guint i = 0; threads && i < threads->len; i++)
        if (g_array_index(threads, uint32_t, i) == thread)
            return true;
    return !threads;
}

static bool passes(const struct event_filter *filter, const struct event *event)
{
    bool has_old_size = event->kind == EVENT_REALLOCATE && !event->unknown;
    return (!filter->processes || filter->processes[event->process.index]) &&
           event->elapsed_ns >= filter->from_ns && event->elapsed_ns <= filter->to_ns &&
           (event_filter_has_size(filter, event->size) ||
            (has_old_size && event_filter_has_size(filter, event->old_size))) &&
           has_thread(filter->threads, event->thread);
}

static bool pass_on(const struct event *event, void *context)
{
    const struct filtering *filtering = context;
    return !passes(filtering->filter, event) || filtering->visitor(event, filtering->context);
}

bool event_filter_visit(const struct event_filter *filter, const struct profile *profile,
                        event_visitor *visitor, void *context, struct error *error)
{
    struct filtering filtering = {filter, visitor, context};
    return profile->events->visit(profile->events, pass_on, &filtering, error);
}

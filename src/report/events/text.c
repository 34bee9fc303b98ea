#include "base/text.h"
#include "base/clock.h"
#include "report/events/events.h"
#include "report/text/backtrace.h"

#include <inttypes.h>
#include <string.h>

struct writer {
    const struct event_listing *listing;
    FILE *out;
    struct paths paths;
    GPtrArray *backtraces; /* By stack id, once known. */
    GHashTable *calls;     /* Safe names, by the event's pointer. */
};

static const char *safe_call(struct writer *writer, const char *call)
{
    char *safe = g_hash_table_lookup(writer->calls, call);
    if (!safe)
        g_hash_table_insert(writer->calls, (gpointer)call, safe = text_safe(call));
    return safe;
}

static bool write_event(const struct event *event, void *context)
{
    struct writer *writer = context;
    const struct profile *profile = writer->listing->profile;
    FILE *out = writer->out;
    if (profile->events->timed)
        fprintf(out, "%4" PRIu64 ".%06" PRIu64 "  ", event->elapsed_ns / SECOND_NS,
                event->elapsed_ns % SECOND_NS / 1000);
    if (profile->processes->len > 2)
        fprintf(out, "%7u  ", profile_process(profile, event->process)->pid);
    if (profile->events->threaded)
        fprintf(out, "%7u  ", event->thread);
    fprintf(out, "%-14s  0x%012" PRIx64 "  %10" PRIu64, safe_call(writer, event_call_name(event)),
            event->block, event->size);

    gpointer *backtrace = &writer->backtraces->pdata[event->stack.index];
    if (!*backtrace)
        *backtrace = backtrace_text(&writer->paths, event->stack, writer->listing->depth);
    if (event->stack.index)
        fprintf(out, "  %s", (const char *)*backtrace);
    if (event->kind == EVENT_REALLOCATE && event->unknown)
        fprintf(out, "  (was 0x%" PRIx64 ")", event->old_block);
    else if (event->kind == EVENT_REALLOCATE)
        fprintf(out, "  (was 0x%" PRIx64 ", %" PRIu64 ")", event->old_block, event->old_size);
    else if (event->kind == EVENT_FREE && strstr(event_call_name(event), "realloc"))
        fputs("  (freed)", out);
    fputs(event->failed ? "  (failed)\n" : event->unknown ? "  (unknown block)\n" : "\n", out);
    return !ferror(out);
}

bool events_write_text(const struct event_listing *listing, FILE *out, struct error *error)
{
    const struct profile *profile = listing->profile;
    g_autoptr(GPtrArray) backtraces = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(backtraces, (gint)profile->stacks->len);
    g_autoptr(GHashTable) calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct writer writer = {listing, out, {0}, backtraces, calls};
    paths_init(&writer.paths, profile, listing->full ? DETAIL_FULL : DETAIL_BRIEF, NULL);
    fprintf(out, "%s%s%s%-14s  %-14s  %10s  Place\n", profile->events->timed ? "    Seconds  " : "",
            profile->processes->len > 2 ? "Process  " : "",
            profile->events->threaded ? " Thread  " : "", "Call", "Block", "Bytes");
    bool read = event_filter_visit(&listing->filter, profile, write_event, &writer, error);
    paths_deinit(&writer.paths);
    return read;
}

/* heapledger events: every call in order. */
#include "report/events/events.h"
#include "base/cleanup.h"
#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/notes.h"
#include "cli/options/query.h"

enum event_format { EVENTS_TEXT, EVENTS_JSON, EVENTS_MTRACE };

static const char *const format_names[] = {"text", "json", "mtrace", NULL};
static bool (*const format_writers[])(const struct event_listing *, FILE *, struct error *) = {
    events_write_text, events_write_json, events_write_mtrace};

static bool parse_thread(const char *option, const char *word, void *data, struct error *error)
{
    struct event_filter *filter = data;
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(word, 10, 1, UINT32_MAX, &number, NULL))
        return error_set(error, "%s: '%s' is not a thread id, as in the Thread column", option,
                         word);
    if (!filter->threads)
        filter->threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(filter->threads, &(uint32_t){(uint32_t)number}, 1);
    return true;
}

static bool parse_depth(const char *option, const char *word, uint64_t *depth, struct error *error)
{
    *depth = SIZE_MAX;
    return g_ascii_strcasecmp(word, "all") == 0 || quantity_count(option, word, depth, error);
}

static void add_options(struct query *query, struct event_listing *listing)
{
    struct event_filter *filter = &listing->filter;
    const struct option_row rows[] = {
        {.help = "Which calls:"},
        {"min-size", "SIZE", "Only blocks of at least SIZE, such as 4096 or 1M",
         .number = &filter->min_size, quantity_size},
        {"max-size", "SIZE", "Only blocks of at most SIZE", .number = &filter->max_size,
         quantity_size},
        {"thread", "TID", "Only the thread with this id (repeatable)", .read = parse_thread,
         filter},
        {"from", "TIME", "Only from this time after the start, such as 1.5s",
         .number = &filter->from_ns, quantity_duration},
        {"to", "TIME", "Only up to this time", .number = &filter->to_ns, quantity_duration},
        QUERY_PID_OPTION(query),
        QUERY_PROCESS_OPTION(query),
        {.help = "Output:"},
        {"format", "F", "text, json or mtrace (default: by FILE's ending, or text)",
         .choice = &query->output.format, format_names},
        {"depth", "N", "In text, add N callers to each place, or 'all'", .number = &listing->depth,
         parse_depth},
        {"full", NULL, "In text, show wrappers too, and whole names", .given = &listing->full},
        QUERY_OUTPUT_OPTION(query),
        {0},
    };
    arguments_add(&query->arguments, rows);
}

static const struct usage usage = {
    .operands = "REC",
    .doc = "List every call in order. REC is a recording made with run --events, an mtrace or "
           "libmtrace log, or - for standard input.\v"
           "Examples:\n"
           "  heapledger events app.heap --min-size 1M --depth 3\n"
           "  heapledger events app.heap --from 2s --to 2.5s --thread 4711\n"
           "  heapledger events app.heap --format mtrace -o app.mtrace",
};

static bool check_ranges(const struct event_filter *filter, struct error *error)
{
    if (filter->min_size > filter->max_size)
        return error_set(error, "--min-size is above --max-size");
    return filter->from_ns <= filter->to_ns || error_set(error, "--from is after --to");
}

static bool check_filter(const struct event_filter *filter, const struct event_source *source,
                         const char *name, struct error *error)
{
    if (filter->threads && !source->threaded)
        return error_set(error, "%s: an mtrace log has no threads for --thread", name);
    if ((filter->from_ns > 0 || filter->to_ns < UINT64_MAX) && !source->timed)
        return error_set(error, "%s: an mtrace log has no times for --from or --to", name);
    return true;
}

/* An mtrace log has one address space, so it keeps to the first process that was chosen. */
static bool *first_process_only(const struct profile *profile, const bool *chosen)
{
    bool *kept = g_new0(bool, profile->processes->len);
    const struct process *first = NULL;
    bool dropped = false;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        if (chosen && !chosen[id.index])
            continue;
        first = first ? first : profile_process(profile, id);
        kept[id.index] = profile_process(profile, id)->pid == first->pid;
        dropped = dropped || !kept[id.index];
    }
    if (dropped)
        notes_tell("an mtrace log holds one process, so this is only %u; --pid or --process picks "
                   "another",
                   first->pid);
    return kept;
}

static bool list_events(const struct query *query, struct event_listing listing,
                        struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    g_autofree bool *chosen = NULL;
    if (!load_events(&profile, query->recordings[0], &query->symbols, error) ||
        !check_filter(&listing.filter, profile.events, query->recordings[0], error) ||
        !process_choice_apply(&query->processes, &profile, &chosen, error))
        return false;
    enum event_format format = query->output.format;
    g_autofree bool *single = format == EVENTS_MTRACE ? first_process_only(&profile, chosen) : NULL;
    listing.profile = &profile;
    listing.filter.processes = single ? single : chosen;

    FILE *out = destination_open(&query->output, error);
    if (!out)
        return false;
    if (!format_writers[format](&listing, out, error)) {
        destination_abandon(out);
        return false;
    }
    if (!destination_close(&query->output, out, error))
        return false;
    notes_print(&profile, "heapledger");
    return true;
}

int command_events(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&usage, format_names, 1, "app.heap"};
    CLEANUP(query_deinit) struct query query = {0};
    struct event_listing listing = {.filter = EVENT_FILTER_ALL};
    add_options(&query, &listing);
    bool listed = query_parse(&query, &command, argc, argv, error) &&
                  check_ranges(&listing.filter, error) && list_events(&query, listing, error);
    g_clear_pointer(&listing.filter.threads, g_array_unref);
    return listed ? 0 : STATUS_ERROR;
}

/* heapledger events: every call in order. */
#include "report/events/events.h"
#include "base/cleanup.h"
#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/notes.h"
#include "cli/options/arguments.h"
#include "cli/options/query.h"

enum event_format { EVENTS_TEXT, EVENTS_JSON, EVENTS_MTRACE };

static const char *const format_names[] = {"text", "json", "mtrace", NULL};
static bool (*const format_writers[])(const struct event_listing *, FILE *, struct error *) = {
    events_write_text, events_write_json, events_write_mtrace};

struct request {
    struct query query;
    struct event_listing listing;
};

enum {
    OPTION_MIN_SIZE = 256,
    OPTION_MAX_SIZE,
    OPTION_THREAD,
    OPTION_FROM,
    OPTION_TO,
    OPTION_DEPTH
};

static const struct argp_option option_table[] = {
    {.doc = "Which calls:", .group = 1},
    {"min-size", OPTION_MIN_SIZE, "SIZE", 0, "Only blocks of at least SIZE, such as 4096 or 1M", 0},
    {"max-size", OPTION_MAX_SIZE, "SIZE", 0, "Only blocks of at most SIZE", 0},
    {"thread", OPTION_THREAD, "TID", 0, "Only the thread with this id (repeatable)", 0},
    {"from", OPTION_FROM, "TIME", 0, "Only from this time after the start, such as 1.5s", 0},
    {"to", OPTION_TO, "TIME", 0, "Only up to this time", 0},
    QUERY_PID_OPTION,
    QUERY_PROCESS_OPTION,
    {.doc = "Output:", .group = 2},
    {"format", QUERY_FORMAT, "F", 0, "text, json or mtrace (default: by FILE's ending, or text)",
     0},
    {"depth", OPTION_DEPTH, "N", 0, "In text, add N callers to each place, or 'all'", 0},
    {"full", QUERY_FULL, NULL, 0, "In text, show wrappers too, and whole names", 0},
    QUERY_OUTPUT_OPTION,
    {0},
};

static bool parse_thread(struct event_filter *filter, const char *word, struct error *error)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(word, 10, 1, UINT32_MAX, &number, NULL))
        return error_set(error, "--thread: '%s' is not a thread id, as in the Thread column", word);
    if (!filter->threads)
        filter->threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(filter->threads, &(uint32_t){(uint32_t)number}, 1);
    return true;
}

static bool parse_depth(size_t *depth, const char *word, struct error *error)
{
    uint64_t number = SIZE_MAX;
    bool parsed =
        g_ascii_strcasecmp(word, "all") == 0 || quantity_count("--depth", word, &number, error);
    *depth = number;
    return parsed;
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    struct event_filter *filter = &request->listing.filter;
    struct error *error = request->query.error;
    switch (key) {
    case OPTION_MIN_SIZE:
        return refuse_unless(quantity_size("--min-size", word, &filter->min_size, error));
    case OPTION_MAX_SIZE:
        return refuse_unless(quantity_size("--max-size", word, &filter->max_size, error));
    case OPTION_FROM:
        return refuse_unless(quantity_duration("--from", word, &filter->from_ns, error));
    case OPTION_TO:
        return refuse_unless(quantity_duration("--to", word, &filter->to_ns, error));
    case OPTION_THREAD:
        return refuse_unless(parse_thread(filter, word, error));
    case OPTION_DEPTH:
        return refuse_unless(parse_depth(&request->listing.depth, word, error));
    default:
        return query_parse_option(key, word, state);
    }
}

static const struct argp events_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "REC",
    .doc = "List every call in order. REC is a recording made with run --events, an mtrace or "
           "libmtrace log, or - for standard input.\v"
           "Examples:\n"
           "  heapledger events app.heap --min-size 1M --depth 3\n"
           "  heapledger events app.heap --from 2s --to 2.5s --thread 4711\n"
           "  heapledger events app.heap --format mtrace -o app.mtrace",
    .children = (const struct argp_child[]){{&symbol_options_argp, 0, "Symbols:", 3}, {0}},
};

static void request_deinit(struct request *request)
{
    g_clear_pointer(&request->listing.filter.threads, g_array_unref);
    query_deinit(&request->query);
}

static bool check_ranges(const struct event_filter *filter, struct error *error)
{
    if (filter->min_size > filter->max_size)
        return error_set(error, "--min-size is above --max-size");
    return filter->from_ns <= filter->to_ns || error_set(error, "--from is after --to");
}

static bool check_filter(const struct request *request, const struct event_source *source,
                         struct error *error)
{
    const struct event_filter *filter = &request->listing.filter;
    if (filter->threads && !source->threaded)
        return error_set(error, "%s: an mtrace log has no threads for --thread",
                         request->query.recordings[0]);
    if ((filter->from_ns > 0 || filter->to_ns < UINT64_MAX) && !source->timed)
        return error_set(error, "%s: an mtrace log has no times for --from or --to",
                         request->query.recordings[0]);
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
        fprintf(stderr,
                "heapledger: an mtrace log holds one process, so this is only %u; --pid or "
                "--process picks another\n",
                first->pid);
    return kept;
}

static bool list_events(const struct request *request, struct error *error)
{
    const struct query *query = &request->query;
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    g_autofree bool *chosen = NULL;
    if (!load_events(&profile, query->recordings[0], &query->symbols, error) ||
        !check_filter(request, profile.events, error) ||
        !process_choice_apply(&query->processes, &profile, &chosen, error))
        return false;
    enum event_format format = query->output.format;
    g_autofree bool *single = format == EVENTS_MTRACE ? first_process_only(&profile, chosen) : NULL;
    struct event_listing listing = request->listing;
    listing.profile = &profile;
    listing.full = query->options.full;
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
    static const struct query_command command = {&events_argp, format_names, 1, "app.heap"};
    CLEANUP(request_deinit) struct request request = {.listing.filter = EVENT_FILTER_ALL};
    bool listed = query_parse(&request.query, &command, argc, argv, error) &&
                  check_ranges(&request.listing.filter, error) && list_events(&request, error);
    return listed ? 0 : STATUS_ERROR;
}

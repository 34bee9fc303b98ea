/* heapledger events: every call in order. */
#include "report/events.h"
#include "base/cleanup.h"
#include "base/quantity.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/load.h"
#include "cli/notes.h"
#include "cli/process_choice.h"
#include "cli/symbol_options.h"

#include <string.h>

enum event_format { EVENTS_TEXT, EVENTS_JSON, EVENTS_MTRACE };

static const char *const format_names[] = {"text", "json", "mtrace", NULL};
static bool (*const format_writers[])(const struct event_listing *, FILE *, struct error *) = {
    events_write_text, events_write_json, events_write_mtrace};

struct request {
    const char *recording;
    int format; /* Negative until it is chosen. */
    struct destination destination;
    struct event_listing listing;
    struct process_choice processes;
    struct symbolizer_options symbols;
    struct error *error;
};

enum {
    OPTION_MIN_SIZE = 256,
    OPTION_MAX_SIZE,
    OPTION_THREAD,
    OPTION_FROM,
    OPTION_TO,
    OPTION_PID,
    OPTION_PROCESS,
    OPTION_FORMAT,
    OPTION_DEPTH,
    OPTION_FULL,
};

static const struct argp_option option_table[] = {
    {.doc = "Which calls:", .group = 1},
    {"min-size", OPTION_MIN_SIZE, "SIZE", 0, "Only blocks of at least SIZE, such as 4096 or 1M", 0},
    {"max-size", OPTION_MAX_SIZE, "SIZE", 0, "Only blocks of at most SIZE", 0},
    {"thread", OPTION_THREAD, "TID", 0, "Only the thread with this id (repeatable)", 0},
    {"from", OPTION_FROM, "TIME", 0, "Only from this time after the start, such as 1.5s", 0},
    {"to", OPTION_TO, "TIME", 0, "Only up to this time", 0},
    {"pid", OPTION_PID, "PID", 0, "Only this process; for a log, ask it for names (repeatable)", 0},
    {"process", OPTION_PROCESS, "NAME", 0, "Only the processes that NAME matches (repeatable)", 0},
    {.doc = "Output:", .group = 2},
    {"format", OPTION_FORMAT, "F", 0, "text, json or mtrace (default: by FILE's ending, or text)",
     0},
    {"depth", OPTION_DEPTH, "N", 0, "In text, add N callers to each place, or 'all'", 0},
    {"full", OPTION_FULL, NULL, 0, "In text, show wrappers too, and whole names", 0},
    {"output", 'o', "FILE", 0, "Write the events to FILE", 0},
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

static bool parse_value(struct request *request, int key, char *word, struct error *error)
{
    struct event_filter *filter = &request->listing.filter;
    switch (key) {
    case OPTION_MIN_SIZE:
        return quantity_size("--min-size", word, &filter->min_size, error);
    case OPTION_MAX_SIZE:
        return quantity_size("--max-size", word, &filter->max_size, error);
    case OPTION_FROM:
        return quantity_duration("--from", word, &filter->from_ns, error);
    case OPTION_TO:
        return quantity_duration("--to", word, &filter->to_ns, error);
    case OPTION_THREAD:
        return parse_thread(filter, word, error);
    case OPTION_DEPTH:
        return parse_depth(&request->listing.depth, word, error);
    case OPTION_FORMAT:
        return (request->format = arguments_choose("--format", word, format_names, error)) >= 0;
    case OPTION_FULL:
        return request->listing.full = true;
    default: {
        char ***list = key == OPTION_PID ? &request->processes.pids : &request->processes.names;
        *list = option_list_append(*list, word);
        return true;
    }
    }
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    if (key >= OPTION_MIN_SIZE && key <= OPTION_FULL)
        return parse_value(request, key, word, request->error) ? 0 : EINVAL;
    if (key == ARGP_KEY_ARG && request->recording) {
        error_set(request->error, "events reads one recording, but got '%s' too", word);
        return EINVAL;
    }
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &request->symbols;
    else if (key == ARGP_KEY_ARG)
        request->recording = word;
    else if (key == 'o')
        request->destination.path = strcmp(word, "-") == 0 ? NULL : word;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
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
    g_free(request->processes.names);
    g_free(request->processes.pids);
    symbol_options_deinit(&request->symbols);
}

static enum event_format chosen_format(const struct request *request)
{
    const char *path = request->destination.path;
    if (request->format >= 0)
        return request->format;
    if (path && g_str_has_suffix(path, ".json"))
        return EVENTS_JSON;
    return path && g_str_has_suffix(path, ".mtrace") ? EVENTS_MTRACE : EVENTS_TEXT;
}

static bool check_request(const struct request *request, struct error *error)
{
    const struct event_filter *filter = &request->listing.filter;
    const char *output = request->destination.path;
    if (!request->recording)
        return error_set(error, "events needs a recording, as in: heapledger events app.heap");
    if (filter->min_size > filter->max_size)
        return error_set(error, "--min-size is above --max-size");
    if (filter->from_ns > filter->to_ns)
        return error_set(error, "--from is after --to");
    if (output &&
        (load_reads_from(request->recording, output) || g_str_has_suffix(output, ".heap")))
        return error_set(error, "%s: would take the place of a recording; choose another -o",
                         output);
    return true;
}

static bool check_filter(const struct request *request, const struct event_source *source,
                         struct error *error)
{
    const struct event_filter *filter = &request->listing.filter;
    if (filter->threads && !source->threaded)
        return error_set(error, "%s: an mtrace log has no threads for --thread",
                         request->recording);
    if ((filter->from_ns > 0 || filter->to_ns < UINT64_MAX) && !source->timed)
        return error_set(error, "%s: an mtrace log has no times for --from or --to",
                         request->recording);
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

static bool list_events(struct request *request, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    symbol_options_set_pids(&request->symbols, request->processes.pids);
    g_autofree bool *chosen = NULL;
    if (!load_events(&profile, request->recording, &request->symbols, error) ||
        !check_filter(request, profile.events, error) ||
        !process_choice_apply(&request->processes, &profile, &chosen, error))
        return false;
    enum event_format format = chosen_format(request);
    g_autofree bool *single = format == EVENTS_MTRACE ? first_process_only(&profile, chosen) : NULL;
    struct event_listing listing = request->listing;
    listing.profile = &profile;
    listing.filter.processes = single ? single : chosen;

    FILE *out = destination_open(&request->destination, error);
    if (!out)
        return false;
    bool read = format_writers[format](&listing, out, error);
    if (!destination_close(&request->destination, out, error) || !read)
        return false;
    notes_print(&profile, "heapledger");
    return true;
}

int command_events(int argc, char **argv, struct error *error)
{
    CLEANUP(request_deinit)
    struct request request = {.format = -1, .listing.filter = EVENT_FILTER_ALL, .error = error};
    bool listed = arguments_parse(&events_argp, argc, argv, 0, &request, error) &&
                  check_request(&request, error) && list_events(&request, error);
    return listed ? 0 : STATUS_ERROR;
}

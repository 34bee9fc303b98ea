/* heapledger report: where the memory went. */
#include "base/cleanup.h"
#include "cli/commands/commands.h"
#include "cli/notes.h"
#include "cli/options/query.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_HTML, FORMAT_PPROF, FORMAT_MASSIF };

static const char *const format_names[] = {"text",  "json",   "folded", "html",
                                           "pprof", "massif", NULL};
static void (*const format_writers[])(const struct report_options *, FILE *) = {
    report_text, report_json, report_folded, report_html, report_pprof, report_massif};

static void add_options(struct query *query)
{
    struct report_options *options = &query->options;
    const struct option_row rows[] = {
        {.help = "What to list:"},
        QUERY_METRIC_OPTION(query, "peak (default), live, allocated, allocations, temporary, "
                                   "short-lived, leaked, pinned or untouched"),
        QUERY_MOMENT_OPTION(query),
        QUERY_BY_OPTION(query, "stack, function, line, file, module, thread, process or type"),
        {"growth", NULL, "The stacks that keep growing, and how fast", .given = &options->growth},
        {"rss", NULL, "Where resident memory went, at its peak and at the end",
         .given = &options->resident},
        {"tree", NULL, "Show each entry's callers as a tree", .given = &options->tree},
        QUERY_LIST_OPTIONS(query),
        {.help = "Which part of the recording:"},
        QUERY_FILTER_OPTION(query),
        QUERY_PID_OPTION(query),
        QUERY_PROCESS_OPTION(query),
        {"mapped", NULL, "The program's own mappings instead of its heap",
         .choice = (int *)&options->selection.space, .implied = SPACE_MAPPED},
        {"pools", NULL, "The blocks of the pools that the program reported",
         .choice = (int *)&options->selection.space, .implied = SPACE_POOLED},
        {.help = "Output:"},
        {"format", "F",
         "text, json, folded, html, pprof or massif (default: by FILE's ending, or text)",
         .choice = &query->output.format, format_names},
        {"no-source", NULL, "Keep lines of source code out of an HTML report",
         .given = &options->no_source},
        QUERY_OUTPUT_OPTION(query),
        QUERY_OPEN_OPTION(query),
        QUERY_COLOR_OPTION(query),
        {0},
    };
    arguments_add(&query->arguments, rows);
    time_options_add(&query->arguments, "Time:", &query->times);
    suppression_options_add(&query->arguments, "Leaks:", &query->suppressions);
}

static const struct usage usage = {
    .operands = "REC",
    .doc = "Say where the memory went. REC is a .heap file, a .heap.d folder, a log, - for "
           "standard input, or the pid of a process that is being recorded. Without --metric, --by "
           "or --tree, the report is an overview.\v"
           "Examples:\n"
           "  heapledger report app.heap\n"
           "  heapledger report app.heap --open\n"
           "  heapledger report app.heap --metric allocations --by function\n"
           "  heapledger report app.heap --growth --from 10m\n"
           "  heapledger report app.heap --tree --filter parse_row\n"
           "  heapledger report app.heap --format folded | flamegraph.pl > peak.svg",
};

static bool check_explanations(const struct query *query, struct error *error)
{
    const struct report_options *options = &query->options;
    enum format format = query->output.format;
    const char *flag = options->growth ? "--growth" : options->resident ? "--rss" : NULL;
    if (flag && format != FORMAT_TEXT && format != FORMAT_JSON && format != FORMAT_HTML)
        return error_set(error, "%s cannot be shown as %s", flag, format_names[format]);
    if (flag && format == FORMAT_TEXT &&
        (options->metric_chosen || options->tree || options->selection.space != SPACE_HEAP))
        return error_set(error, "%s takes no --metric, --tree, --mapped or --pools", flag);
    if (options->resident && options->filters)
        return error_set(error, "--rss is about whole processes, so it takes no --filter");
    if (options->selection.space == SPACE_POOLED && time_options_given(&query->times))
        return error_set(error, "--pools takes no --from or --to: pools have no timeline");
    return true;
}

static bool check_format(const struct report_options *options, enum format format,
                         struct error *error)
{
    if (options->tree && format != FORMAT_TEXT)
        return error_set(error, "--tree is for text reports; --format %s has whole stacks",
                         format_names[format]);
    if (options->tree && options->by_chosen && options->by != BY_LINE && options->by != BY_FUNCTION)
        return error_set(error, "--tree goes with --by line or --by function");
    bool has_view = format == FORMAT_HTML && options->by == BY_TYPE;
    if (format >= FORMAT_FOLDED &&
        ((options->by != BY_STACK && !has_view) || options->top || options->depth))
        return error_set(error,
                         "--format %s has every whole stack: it takes no --by, --top or --depth",
                         format_names[format]);
    if (format == FORMAT_PPROF &&
        (options->metric == METRIC_TEMPORARY || options->metric == METRIC_SHORT_LIVED))
        return error_set(error,
                         "--format pprof has no sample type for --metric %s; use --format folded",
                         metric_names[options->metric]);
    if (format == FORMAT_MASSIF && options->metric > METRIC_LIVE)
        return error_set(error, "--format massif has live bytes only, not --metric %s",
                         metric_names[options->metric]);
    if (options->selection.space == SPACE_POOLED && format == FORMAT_MASSIF)
        return error_set(error, "--format massif needs a timeline, which --pools does not have");
    return true;
}

static bool report(struct query *query, struct error *error)
{
    enum format format = query->output.format;
    query->wants_pages = query->options.resident || format == FORMAT_HTML;
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    if (!check_format(&query->options, format, error) || !check_explanations(query, error) ||
        !loaded_init(&loaded, query, query->recordings[0]))
        return false;
    if (format == FORMAT_HTML || format == FORMAT_PPROF)
        destination_avoid_terminal(&query->output, query->recordings[0],
                                   format == FORMAT_HTML ? ".html" : ".pb.gz");
    if (format == FORMAT_MASSIF && profile_is_inspection(&loaded.profile))
        return error_set(error,
                         "--format massif needs a timeline, which an inspection does not have");
    query->options.selection = loaded.selection;
    query->options.metric = loaded.metric;
    FILE *out = destination_open(&query->output, error);
    if (!out)
        return false;
    format_writers[format](&query->options, out);
    return destination_close(&query->output, out, error);
}

int command_report(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&usage, format_names, 1, "app.heap"};
    CLEANUP(query_deinit) struct query query = {0};
    add_options(&query);
    bool done = query_parse(&query, &command, argc, argv, error) && report(&query, error);
    if (argc == 1)
        notes_tell_abandoned();
    return done ? 0 : STATUS_ERROR;
}

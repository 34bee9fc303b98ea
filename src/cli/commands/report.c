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

enum { OPTION_TREE = 256, OPTION_GROWTH, OPTION_RSS, OPTION_POOLS, OPTION_NO_SOURCE };

static const struct argp_option option_table[] = {
    {.doc = "What to list:", .group = 1},
    {"metric", QUERY_METRIC, "M", 0,
     "peak (default), live, allocated, allocations, temporary or leaked", 0},
    {"by", QUERY_BY, "G", 0, "stack, function, line, file, module, thread or process", 0},
    {"growth", OPTION_GROWTH, NULL, 0, "The stacks that keep growing, and how fast", 0},
    {"rss", OPTION_RSS, NULL, 0, "Where resident memory went, at its peak and at the end", 0},
    {"tree", OPTION_TREE, NULL, 0, "Show each entry's callers as a tree", 0},
    QUERY_LIST_OPTIONS,
    {.doc = "Which part of the recording:", .group = 2},
    QUERY_FILTER_OPTION,
    QUERY_PID_OPTION,
    QUERY_PROCESS_OPTION,
    {"mapped", QUERY_MAPPED, NULL, 0, "The program's own mappings instead of its heap", 0},
    {"pools", OPTION_POOLS, NULL, 0, "The blocks of the pools that the program reported", 0},
    {.doc = "Output:", .group = 3},
    {"format", QUERY_FORMAT, "F", 0,
     "text, json, folded, html, pprof or massif (default: by FILE's ending, or text)", 0},
    {"no-source", OPTION_NO_SOURCE, NULL, 0, "Keep lines of source code out of an HTML report", 0},
    QUERY_OUTPUT_OPTION,
    QUERY_OPEN_OPTION,
    QUERY_COLOR_OPTION,
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct report_options *options = &((struct query *)state->input)->options;
    if (key == OPTION_TREE)
        options->tree = true;
    else if (key == OPTION_GROWTH)
        options->growth = true;
    else if (key == OPTION_RSS)
        options->resident = true;
    else if (key == OPTION_POOLS)
        options->selection.space = SPACE_POOLED;
    else if (key == OPTION_NO_SOURCE)
        options->no_source = true;
    else
        return query_parse_option(key, word, state);
    return 0;
}

static const struct argp report_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "REC",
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
    .children = (const struct argp_child[]){{&symbol_options_argp, 0, "Symbols:", 4},
                                            {&suppression_options_argp, 0, "Leaks:", 5},
                                            {&time_options_argp, 0, "Time:", 2},
                                            {0}},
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
    if (format >= FORMAT_FOLDED && (options->by != BY_STACK || options->top || options->depth))
        return error_set(error,
                         "--format %s has every whole stack: it takes no --by, --top or --depth",
                         format_names[format]);
    if (format == FORMAT_PPROF && options->metric == METRIC_TEMPORARY)
        return error_set(error, "--format pprof has no sample type for --metric temporary");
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
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    if (!check_format(&query->options, format, error) || !check_explanations(query, error) ||
        !loaded_init(&loaded, query, query->recordings[0]))
        return false;
    if (format == FORMAT_HTML || format == FORMAT_PPROF)
        destination_avoid_terminal(&query->output, query->recordings[0],
                                   format == FORMAT_HTML ? ".html" : ".pb.gz");
    struct report_options options = query->options;
    options.selection = loaded.selection;
    FILE *out = destination_open(&query->output, error);
    if (!out)
        return false;
    format_writers[format](&options, out);
    return destination_close(&query->output, out, error);
}

int command_report(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&report_argp, format_names, 1, "app.heap"};
    CLEANUP(query_deinit) struct query query = {0};
    bool done = query_parse(&query, &command, argc, argv, error) && report(&query, error);
    if (argc == 1)
        notes_tell_abandoned();
    return done ? 0 : STATUS_ERROR;
}

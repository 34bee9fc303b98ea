/* heapledger diff: what changed between two recordings. */
#include "base/cleanup.h"
#include "cli/commands/commands.h"
#include "cli/options/query.h"
#include "report/diff/comparison.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_HTML };

static const char *const format_names[] = {"text", "json", "folded", "html", NULL};
static void (*const format_writers[])(const struct comparison *, FILE *) = {
    comparison_text, comparison_json, comparison_folded, comparison_html};

static void add_options(struct query *query)
{
    const struct option_row rows[] = {
        {.help = "What to list:"},
        QUERY_METRIC_OPTION(query, "peak, live, allocated, allocations, temporary, short-lived, "
                                   "leaked, pinned or untouched"),
        QUERY_MOMENT_OPTION(query),
        QUERY_BY_OPTION(query, "function, stack, file, module or type"),
        QUERY_LIST_OPTIONS(query),
        {.help = "Which part of the recordings:"},
        QUERY_FILTER_OPTION(query),
        QUERY_PROCESS_OPTION(query),
        {"mapped", NULL, "The programs' own mappings instead of their heaps",
         .choice = (int *)&query->options.selection.space, .implied = SPACE_MAPPED},
        {.help = "Output:"},
        {"format", "F", "text, json, folded or html (default: by FILE's ending, or text)",
         .choice = &query->output.format, format_names},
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
    .operands = "OLD NEW",
    .doc = "Say what changed between two recordings. Stacks are matched by their functions' names, "
           "so the program may have been rebuilt.\v"
           "Examples:\n"
           "  heapledger diff main.heap new.heap\n"
           "  heapledger diff main.heap new.heap --open\n"
           "  heapledger diff morning.heap evening.heap --metric live --by stack\n"
           "  heapledger diff a.heap b.heap --format folded | flamegraph.pl > d.svg",
};

static bool check_grouping(const struct report_options *options, enum format format,
                           struct error *error)
{
    if (options->by == BY_LINE || options->by == BY_THREAD || options->by == BY_PROCESS)
        return error_set(error,
                         "--by %s does not carry over from one run to the next; use "
                         "function, stack, file, module or type",
                         grouping_names[options->by]);
    bool has_view = format == FORMAT_HTML && options->by == BY_TYPE;
    if (format >= FORMAT_FOLDED &&
        ((options->by != BY_STACK && !has_view) || options->top || options->depth))
        return error_set(error, "--by, --top and --depth do not apply to --format %s",
                         format_names[format]);
    return true;
}

static bool compare(struct query *query, struct error *error)
{
    char *const *names = query->recordings;
    CLEANUP(loaded_deinit) struct loaded old = {0};
    CLEANUP(loaded_deinit) struct loaded new = {0};
    if (!check_grouping(&query->options, query->output.format, error) ||
        !loaded_init(&old, query, names[SIDE_OLD]) || !loaded_init(&new, query, names[SIDE_NEW]))
        return false;
    struct comparison comparison = {
        query->options, old.selection, {names[SIDE_OLD], names[SIDE_NEW]}};
    comparison.options.selection = new.selection;
    comparison.options.metric = old.metric == METRIC_PEAK ? new.metric : old.metric;
    if (query->output.format == FORMAT_HTML)
        destination_avoid_terminal(&query->output, names[SIDE_NEW], ".diff.html");
    FILE *out = destination_open(&query->output, error);
    if (!out)
        return false;
    format_writers[query->output.format](&comparison, out);
    return destination_close(&query->output, out, error);
}

int command_diff(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&usage, format_names, 2, "old.heap new.heap"};
    CLEANUP(query_deinit) struct query query = {0};
    add_options(&query);
    bool done = query_parse(&query, &command, argc, argv, error) && compare(&query, error);
    return done ? 0 : STATUS_ERROR;
}

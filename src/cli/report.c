/* heapledger report: where the memory went. */
#include "report/report.h"
#include "analysis/patterns.h"
#include "base/cleanup.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/load.h"
#include "cli/process_choice.h"
#include "cli/suppression_options.h"
#include "cli/symbol_options.h"
#include "cli/time_options.h"
#include "profile/leaks.h"

#include <string.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_HTML, FORMAT_PPROF, FORMAT_MASSIF };

static const char *const format_names[] = {"text",  "json",   "folded", "html",
                                           "pprof", "massif", NULL};
static void (*const format_writers[])(const struct report_options *, FILE *) = {
    report_text, report_json, report_folded, report_html, report_pprof, report_massif};

struct request {
    const char *recording;
    struct destination output;
    enum format format;
    bool format_chosen;
    struct report_options options;
    struct process_choice processes;
    struct symbolizer_options symbols;
    struct suppression_options suppressions;
    struct time_options times;
    struct error *error;
};

enum {
    OPTION_METRIC = 256,
    OPTION_BY,
    OPTION_TOP,
    OPTION_TREE,
    OPTION_GROWTH,
    OPTION_RSS,
    OPTION_DEPTH,
    OPTION_FULL,
    OPTION_WRAPPER,
    OPTION_FILTER,
    OPTION_PID,
    OPTION_PROCESS,
    OPTION_MAPPED,
    OPTION_POOLS,
    OPTION_FORMAT,
    OPTION_COLOR,
    OPTION_OPEN,
    OPTION_NO_SOURCE,
};

static const struct argp_option option_table[] = {
    {.doc = "What to list:", .group = 1},
    {"metric", OPTION_METRIC, "M", 0,
     "peak (default), live, allocated, allocations, temporary or leaked", 0},
    {"by", OPTION_BY, "G", 0, "stack, function, line, file, module, thread or process", 0},
    {"growth", OPTION_GROWTH, NULL, 0, "The stacks that keep growing, and how fast", 0},
    {"rss", OPTION_RSS, NULL, 0, "Where resident memory went, at its peak and at the end", 0},
    {"top", OPTION_TOP, "N", 0, "Show N entries, or 'all'", 0},
    {"tree", OPTION_TREE, NULL, 0, "Show each entry's callers as a tree", 0},
    {"depth", OPTION_DEPTH, "N", 0, "Show N levels of callers, or 'all'", 0},
    {"full", OPTION_FULL, NULL, 0, "Show every frame and whole names; fold nothing", 0},
    {"wrapper", OPTION_WRAPPER, "PATTERN", 0,
     "Charge this function's allocations to its callers (a name or a glob; repeatable)", 0},
    {.doc = "Which part of the recording:", .group = 2},
    {"filter", OPTION_FILTER, "PATTERN", 0,
     "Only stacks with such a function, file or module (a substring or a glob; repeatable)", 0},
    {"pid", OPTION_PID, "PID", 0,
     "Only this process (repeatable); for a log, the running process that can name its callers", 0},
    {"process", OPTION_PROCESS, "NAME", 0, "Only processes of this name or glob (repeatable)", 0},
    {"mapped", OPTION_MAPPED, NULL, 0, "The program's own mappings instead of its heap", 0},
    {"pools", OPTION_POOLS, NULL, 0, "The blocks of the pools that the program reported", 0},
    {.doc = "Output:", .group = 3},
    {"format", OPTION_FORMAT, "F", 0,
     "text, json, folded, html, pprof or massif (default: by FILE's ending, or text)", 0},
    {"output", 'o', "FILE", 0, "Write to FILE instead of standard output", 0},
    {"open", OPTION_OPEN, NULL, 0, "Write an HTML report and open it in the browser", 0},
    {"no-source", OPTION_NO_SOURCE, NULL, 0, "Keep lines of source code out of an HTML report", 0},
    {"color", OPTION_COLOR, "WHEN", OPTION_ARG_OPTIONAL, "auto (default), always or never", 0},
    {0},
};

static bool parse_choice(struct request *request, int key, const char *word)
{
    static const char *const colors[] = {"auto", "always", "never", NULL};
    struct report_options *options = &request->options;
    int choice = 0;
    if (key == OPTION_METRIC) {
        options->metric = choice = arguments_choose("--metric", word, metric_names, request->error);
        options->metric_chosen = true;
    } else if (key == OPTION_BY) {
        options->by = choice = arguments_choose("--by", word, grouping_names, request->error);
        options->by_chosen = true;
    } else if (key == OPTION_FORMAT) {
        request->format = choice = arguments_choose("--format", word, format_names, request->error);
        request->format_chosen = true;
    } else {
        options->color = choice =
            word ? arguments_choose("--color", word, colors, request->error) : COLOR_ALWAYS;
    }
    return choice >= 0;
}

static bool parse_recording(struct request *request, const char *word)
{
    if (request->recording)
        return error_set(request->error, "report reads one recording, but got '%s' and '%s'",
                         request->recording, word);
    request->recording = word;
    return true;
}

static error_t refuse_unless(bool accepted)
{
    return accepted ? 0 : EINVAL;
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    struct report_options *options = &request->options;
    struct error *error = request->error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->symbols;
        state->child_inputs[1] = &request->suppressions;
        state->child_inputs[2] = &request->times;
        request->suppressions.error = request->times.error = error;
        return 0;
    case ARGP_KEY_ARG:
        return refuse_unless(parse_recording(request, word));
    case OPTION_METRIC:
    case OPTION_BY:
    case OPTION_FORMAT:
    case OPTION_COLOR:
        return refuse_unless(parse_choice(request, key, word));
    case OPTION_TOP:
        return refuse_unless(arguments_limit("--top", word, &options->top, error));
    case OPTION_DEPTH:
        return refuse_unless(arguments_limit("--depth", word, &options->depth, error));
    case OPTION_WRAPPER:
        return refuse_unless(arguments_pattern("--wrapper", word, &options->wrappers, error));
    case OPTION_FILTER:
        return refuse_unless(arguments_pattern("--filter", word, &options->filters, error));
    case OPTION_PROCESS:
        return refuse_unless(
            arguments_pattern("--process", word, &request->processes.names, error));
    case OPTION_PID:
        request->processes.pids = option_list_append(request->processes.pids, word);
        return 0;
    case OPTION_TREE:
        options->tree = true;
        return 0;
    case OPTION_GROWTH:
        options->growth = true;
        return 0;
    case OPTION_RSS:
        options->resident = true;
        return 0;
    case OPTION_FULL:
        options->full = true;
        return 0;
    case OPTION_MAPPED:
    case OPTION_POOLS:
        options->selection.space = key == OPTION_POOLS ? SPACE_POOLED : SPACE_MAPPED;
        return 0;
    case OPTION_OPEN:
        request->output.browse = true;
        return 0;
    case OPTION_NO_SOURCE:
        options->no_source = true;
        return 0;
    case 'o':
        request->output.path = strcmp(word, "-") == 0 ? NULL : word;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp report_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "REC",
    .doc = "Say where the memory went. REC is a .heap file, a .heap.d folder, a log, or - for "
           "standard "
           "input. Without --metric, --by or --tree, the report is an overview.\v"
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

static void request_deinit(struct request *request)
{
    g_free(request->options.wrappers);
    g_free(request->options.filters);
    g_free(request->processes.pids);
    g_free(request->processes.names);
    symbol_options_deinit(&request->symbols);
    destination_deinit(&request->output);
    suppressions_deinit(&request->suppressions.chosen);
}

static void infer_format(struct request *request)
{
    const char *ending = request->output.path ? strrchr(request->output.path, '.') : NULL;
    if (request->output.browse && !request->format_chosen)
        request->format = FORMAT_HTML;
    for (int i = 0; ending && !request->format_chosen && format_names[i]; i++)
        if (g_ascii_strcasecmp(ending + 1, format_names[i]) == 0)
            request->format = i;
    if (ending && !request->format_chosen && g_str_has_suffix(request->output.path, ".pb.gz"))
        request->format = FORMAT_PPROF;
    if (request->recording && (request->format == FORMAT_HTML || request->format == FORMAT_PPROF))
        destination_avoid_terminal(&request->output, request->recording,
                                   request->format == FORMAT_HTML ? ".html" : ".pb.gz");
}

static bool check_explanations(const struct request *request, struct error *error)
{
    const struct report_options *options = &request->options;
    const char *flag = options->growth ? "--growth" : options->resident ? "--rss" : NULL;
    if (flag && request->format != FORMAT_TEXT && request->format != FORMAT_JSON &&
        request->format != FORMAT_HTML)
        return error_set(error, "%s cannot be shown as %s", flag, format_names[request->format]);
    if (flag && request->format == FORMAT_TEXT &&
        (options->metric_chosen || options->tree || options->selection.space != SPACE_HEAP))
        return error_set(error, "%s takes no --metric, --tree, --mapped or --pools", flag);
    if (options->resident && options->filters)
        return error_set(error, "--rss is about whole processes, so it takes no --filter");
    if (options->selection.space == SPACE_POOLED && time_options_given(&request->times))
        return error_set(error, "--pools takes no --from or --to: pools have no timeline");
    if (options->metric == METRIC_LEAKED && time_options_given(&request->times))
        return error_set(error, "--metric leaked takes no --from or --to: a scan does not know "
                                "when a block was lost");
    return true;
}

static bool check_request(const struct request *request, struct error *error)
{
    const struct report_options *options = &request->options;
    if (!request->recording)
        return error_set(error, "report needs a recording, as in: heapledger report app.heap");
    if (options->tree && request->format != FORMAT_TEXT)
        return error_set(error, "--tree is for text reports; --format %s has whole stacks",
                         format_names[request->format]);
    if (options->tree && options->by_chosen && options->by != BY_LINE && options->by != BY_FUNCTION)
        return error_set(error, "--tree goes with --by line or --by function");
    if (request->format >= FORMAT_FOLDED &&
        (options->by != BY_STACK || options->top || options->depth))
        return error_set(error,
                         "--format %s has every whole stack: it takes no --by, --top or --depth",
                         format_names[request->format]);
    if (request->format == FORMAT_PPROF && options->metric == METRIC_TEMPORARY)
        return error_set(error, "--format pprof has no sample type for --metric temporary");
    if (request->format == FORMAT_MASSIF && options->metric > METRIC_LIVE)
        return error_set(error, "--format massif has live bytes only, not --metric %s",
                         metric_names[options->metric]);
    if (options->selection.space == SPACE_POOLED && request->format == FORMAT_MASSIF)
        return error_set(error, "--format massif needs a timeline, which --pools does not have");
    if (request->output.browse && request->format != FORMAT_HTML)
        return error_set(error, "--open is for HTML reports, not %s",
                         format_names[request->format]);
    const char *output = request->output.path;
    if (output && load_reads_from(request->recording, output))
        return error_set(error, "%s: is the recording itself; choose another -o", output);
    if (output && g_str_has_suffix(output, ".heap"))
        return error_set(error, "%s: .heap is for recordings, not reports; choose another -o",
                         output);
    return true;
}

static bool write_report(const struct request *request, struct error *error)
{
    FILE *out = destination_open(&request->output, error);
    if (!out)
        return false;
    format_writers[request->format](&request->options, out);
    return destination_close(&request->output, out, error);
}

static bool report(struct request *request, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    symbol_options_set_pids(&request->symbols, request->processes.pids);
    if (!load_recording(&profile, request->recording, &request->symbols, error))
        return false;
    suppressions_apply(&request->suppressions.chosen, &profile);
    if (request->options.metric == METRIC_LEAKED && !profile_has_scan(&profile))
        return error_set(error,
                         "%s: the recording has no leak scan, so what leaked is not known; "
                         "record with --leaks, or --metric live shows what was never freed",
                         request->recording);

    if (!time_options_apply(&request->times, &profile, request->recording, error))
        return false;

    g_autofree bool *processes = NULL;
    if (!process_choice_apply(&request->processes, &profile, &processes, error))
        return false;
    char **filters = request->options.filters;
    g_autofree bool *stacks = filters ? patterns_filter_stacks(&profile, filters) : NULL;
    struct request selected = *request;
    selected.options.selection =
        (struct selection){&profile, request->options.selection.space, processes, stacks};
    return write_report(&selected, error);
}

int command_report(int argc, char **argv, struct error *error)
{
    CLEANUP(request_deinit) struct request request = {.error = error};
    if (!arguments_parse(&report_argp, argc, argv, 0, &request, error))
        return STATUS_ERROR;
    infer_format(&request);
    return check_request(&request, error) && check_explanations(&request, error) &&
                   report(&request, error)
               ? 0
               : STATUS_ERROR;
}

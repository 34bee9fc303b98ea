/* heapledger diff: what changed between two recordings. */
#include "analysis/patterns.h"
#include "base/cleanup.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/list_options.h"
#include "cli/load.h"
#include "cli/process_choice.h"
#include "cli/suppression_options.h"
#include "cli/symbol_options.h"
#include "cli/time_options.h"
#include "profile/leaks.h"
#include "report/comparison.h"

#include <string.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_HTML };

static const char *const format_names[] = {"text", "json", "folded", "html", NULL};
static void (*const format_writers[])(const struct comparison *, FILE *) = {
    comparison_text, comparison_json, comparison_folded, comparison_html};

struct request {
    const char *recordings[SIDE_COUNT];
    int format; /* Or -1. */
    struct destination output;
    struct list_options list;
    struct process_choice processes;
    struct time_options times;
    struct suppression_options suppressions;
    struct symbolizer_options symbols;
};

enum {
    OPTION_METRIC = 256,
    OPTION_BY,
    OPTION_FILTER,
    OPTION_PROCESS,
    OPTION_MAPPED,
    OPTION_FORMAT,
    OPTION_OPEN,
};

static const struct argp_option option_table[] = {
    {.doc = "What to compare:", .group = 1},
    {"metric", OPTION_METRIC, "M", 0, "peak, live, allocated, allocations, temporary or leaked", 0},
    {"by", OPTION_BY, "G", 0, "function, stack, file or module", 0},
    {"filter", OPTION_FILTER, "PATTERN", 0, "As for heapledger report", 0},
    {"process", OPTION_PROCESS, "NAME", 0, "Only processes of this name or glob (repeatable)", 0},
    {"mapped", OPTION_MAPPED, NULL, 0, "The programs' own mappings instead of their heaps", 0},
    {.doc = "Output:", .group = 3},
    {"format", OPTION_FORMAT, "F", 0,
     "text, json, folded or html (default: by FILE's ending, or text)", 0},
    {"output", 'o', "FILE", 0, "Write to FILE instead of standard output", 0},
    {"open", OPTION_OPEN, NULL, 0, "Write an HTML report and open it in the browser", 0},
    {0},
};

static bool parse_value(struct request *request, int key, char *word)
{
    struct report_options *options = &request->list.report;
    struct error *error = request->list.error;
    int choice = 0;
    if (key == OPTION_METRIC) {
        options->metric = choice = arguments_choose("--metric", word, metric_names, error);
        options->metric_chosen = true;
    } else if (key == OPTION_BY) {
        options->by = choice = arguments_choose("--by", word, grouping_names, error);
        options->by_chosen = true;
    } else if (key == OPTION_FORMAT) {
        request->format = choice = arguments_choose("--format", word, format_names, error);
    } else if (key == OPTION_FILTER) {
        return arguments_pattern("--filter", word, &options->filters, error);
    } else if (key == OPTION_PROCESS) {
        return arguments_pattern("--process", word, &request->processes.names, error);
    } else if (request->recordings[SIDE_NEW]) {
        return error_set(error, "diff compares two recordings, but got a third, '%s'", word);
    } else {
        request->recordings[request->recordings[SIDE_OLD] ? SIDE_NEW : SIDE_OLD] = word;
    }
    return choice >= 0;
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->times;
        state->child_inputs[1] = &request->list;
        state->child_inputs[2] = &request->suppressions;
        state->child_inputs[3] = &request->symbols;
        return 0;
    case OPTION_MAPPED:
        request->list.report.selection.space = SPACE_MAPPED;
        return 0;
    case OPTION_OPEN:
        request->output.browse = true;
        return 0;
    case 'o':
        request->output.path = strcmp(word, "-") == 0 ? NULL : word;
        return 0;
    case ARGP_KEY_ARG:
    case OPTION_METRIC:
    case OPTION_BY:
    case OPTION_FORMAT:
    case OPTION_FILTER:
    case OPTION_PROCESS:
        return parse_value(request, key, word) ? 0 : EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp diff_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "OLD NEW",
    .doc = "Say what changed between two recordings. Stacks are matched by their functions' names, "
           "so the program may have been rebuilt.\v"
           "Examples:\n"
           "  heapledger diff main.heap new.heap\n"
           "  heapledger diff main.heap new.heap --open\n"
           "  heapledger diff morning.heap evening.heap --metric live --by stack\n"
           "  heapledger diff a.heap b.heap --format folded | flamegraph.pl > d.svg",
    .children = (const struct argp_child[]){{&time_options_argp, 0, NULL, 1},
                                            {&list_options_argp, 0, NULL, 3},
                                            {&suppression_options_argp, 0, "Leaks:", 5},
                                            {&symbol_options_argp, 0, "Symbols:", 6},
                                            {0}},
};

static void request_deinit(struct request *request)
{
    g_free(request->list.report.wrappers);
    g_free(request->list.report.filters);
    g_free(request->processes.names);
    destination_deinit(&request->output);
    symbol_options_deinit(&request->symbols);
    suppressions_deinit(&request->suppressions.chosen);
}

static int format_of(const struct request *request)
{
    const char *ending = request->output.path ? strrchr(request->output.path, '.') : NULL;
    if (request->format < 0 && request->output.browse)
        return FORMAT_HTML;
    if (request->format >= 0 || !ending)
        return MAX(request->format, FORMAT_TEXT);
    return MAX(arguments_choose("", ending + 1, format_names, &(struct error){{0}}), FORMAT_TEXT);
}

static bool check_request(const struct request *request, struct error *error)
{
    const struct report_options *options = &request->list.report;
    const char *output = request->output.path;
    if (!request->recordings[SIDE_NEW])
        return error_set(error,
                         "diff needs two recordings, as in: heapledger diff old.heap new.heap");
    if (options->by == BY_LINE || options->by == BY_THREAD || options->by == BY_PROCESS)
        return error_set(error,
                         "--by %s does not carry over from one run to the next; use "
                         "function, stack, file or module",
                         grouping_names[options->by]);
    if (format_of(request) >= FORMAT_FOLDED &&
        (options->by != BY_STACK || options->top || options->depth))
        return error_set(error, "--by, --top and --depth do not apply to --format %s",
                         format_names[format_of(request)]);
    if (request->output.browse && format_of(request) != FORMAT_HTML)
        return error_set(error, "--open is for HTML reports, not %s",
                         format_names[format_of(request)]);
    if (options->metric == METRIC_LEAKED && time_options_given(&request->times))
        return error_set(error, "--metric leaked takes no --from or --to");
    if (output && (g_str_has_suffix(output, ".heap") ||
                   load_reads_from(request->recordings[SIDE_OLD], output) ||
                   load_reads_from(request->recordings[SIDE_NEW], output)))
        return error_set(error, "%s: is a recording's name; choose another -o", output);
    return true;
}

struct loaded {
    struct profile profile;
    bool *processes, *stacks;
};

static void loaded_deinit(struct loaded *loaded)
{
    profile_deinit(&loaded->profile);
    g_free(loaded->processes);
    g_free(loaded->stacks);
}

static bool load_side(const struct request *request, enum side side, struct loaded *loaded,
                      struct selection *selection, struct error *error)
{
    const struct report_options *options = &request->list.report;
    const char *name = request->recordings[side];
    struct profile *profile = &loaded->profile;
    profile_init(profile);
    if (!load_recording(profile, name, &request->symbols, error))
        return false;
    suppressions_apply(&request->suppressions.chosen, profile);
    if (options->metric == METRIC_LEAKED && !profile_has_scan(profile))
        return error_set(error, "%s: has no leak scan; record with --leaks", name);
    if (!time_options_apply(&request->times, profile, name, error) ||
        !process_choice_apply(&request->processes, profile, &loaded->processes, error))
        return false;
    loaded->stacks = options->filters ? patterns_filter_stacks(profile, options->filters) : NULL;
    *selection =
        (struct selection){profile, options->selection.space, loaded->processes, loaded->stacks};
    return true;
}

static bool compare(struct request *request, struct error *error)
{
    CLEANUP(loaded_deinit) struct loaded old = {0};
    CLEANUP(loaded_deinit) struct loaded new = {0};
    struct comparison comparison = {
        .options = request->list.report,
        .names = {request->recordings[SIDE_OLD], request->recordings[SIDE_NEW]}};
    if (!load_side(request, SIDE_OLD, &old, &comparison.old, error) ||
        !load_side(request, SIDE_NEW, &new, &comparison.options.selection, error))
        return false;
    if (format_of(request) == FORMAT_HTML)
        destination_avoid_terminal(&request->output, request->recordings[SIDE_NEW], ".diff.html");
    FILE *out = destination_open(&request->output, error);
    if (!out)
        return false;
    format_writers[format_of(request)](&comparison, out);
    return destination_close(&request->output, out, error);
}

int command_diff(int argc, char **argv, struct error *error)
{
    CLEANUP(request_deinit)
    struct request request = {
        .format = -1, .list.error = error, .times.error = error, .suppressions.error = error};
    return arguments_parse(&diff_argp, argc, argv, 0, &request, error) &&
                   check_request(&request, error) && compare(&request, error)
               ? 0
               : STATUS_ERROR;
}

#include "cli/options/query.h"

#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "cli/load.h"
#include "cli/options/arguments.h"
#include "formats/input.h"
#include "profile/leaks.h"
#include "supervisor/attach/running.h"

#include <string.h>

static void connect_children(struct query *query, struct argp_state *state)
{
    const struct argp_child *children = query->command->argp->children;
    for (size_t i = 0; children[i].argp; i++) {
        if (children[i].argp == &symbol_options_argp)
            state->child_inputs[i] = &query->symbols;
        else if (children[i].argp == &suppression_options_argp)
            state->child_inputs[i] = &query->suppressions;
        else if (children[i].argp == &time_options_argp)
            state->child_inputs[i] = &query->times;
    }
}

static bool add_recording(struct query *query, const char *name, const char *word)
{
    size_t count = query->command->recording_count;
    if (query->recordings[count - 1])
        return error_set(query->error, "%s reads %s, but got '%s' too; see heapledger %s --help",
                         name, count == 1 ? "one recording" : "two recordings", word, name);
    query->recordings[query->recordings[0] ? 1 : 0] = word;
    return true;
}

/* getopt gives an optional value only after an equals sign, but people type both forms. */
static int choose_color(const char *word, struct argp_state *state, struct error *error)
{
    static const char *const colors[] = {"auto", "always", "never", NULL};
    if (!word && state->next < state->argc && g_strv_contains(colors, state->argv[state->next]))
        word = state->argv[state->next++];
    return word ? arguments_choose("--color", word, colors, error) : COLOR_ALWAYS;
}

static bool parse_choice(struct query *query, int key, const char *word, struct argp_state *state)
{
    struct report_options *options = &query->options;
    int choice = 0;
    if (key == QUERY_METRIC) {
        options->metric = choice = arguments_choose("--metric", word, metric_names, query->error);
        options->metric_chosen = true;
    } else if (key == QUERY_BY) {
        options->by = choice = arguments_choose("--by", word, grouping_names, query->error);
        options->by_chosen = true;
    } else if (key == QUERY_FORMAT) {
        query->output.format = choice =
            arguments_choose("--format", word, query->command->formats, query->error);
    } else {
        options->color = choice = choose_color(word, state, query->error);
    }
    return choice >= 0;
}

error_t query_parse_option(int key, char *word, struct argp_state *state)
{
    struct query *query = state->input;
    struct report_options *options = &query->options;
    struct error *error = query->error;
    switch (key) {
    case ARGP_KEY_INIT:
        connect_children(query, state);
        return 0;
    case ARGP_KEY_ARG:
        return refuse_unless(add_recording(query, state->argv[0], word));
    case QUERY_METRIC:
    case QUERY_BY:
    case QUERY_FORMAT:
    case QUERY_COLOR:
        return refuse_unless(parse_choice(query, key, word, state));
    case QUERY_TOP:
        return refuse_unless(arguments_limit("--top", word, &options->top, error));
    case QUERY_DEPTH:
        return refuse_unless(arguments_limit("--depth", word, &options->depth, error));
    case QUERY_WRAPPER:
        return refuse_unless(arguments_pattern("--wrapper", word, &options->wrappers, error));
    case QUERY_FILTER:
        return refuse_unless(arguments_pattern("--filter", word, &options->filters, error));
    case QUERY_PROCESS:
        return refuse_unless(arguments_pattern("--process", word, &query->processes.names, error));
    case QUERY_PID:
        query->processes.pids = option_list_append(query->processes.pids, word);
        return 0;
    case QUERY_FULL:
        options->full = true;
        return 0;
    case QUERY_MAPPED:
        options->selection.space = SPACE_MAPPED;
        return 0;
    case QUERY_OPEN:
        query->output.browse = true;
        return 0;
    case QUERY_OUTPUT:
        query->output.path = strcmp(word, "-") == 0 ? NULL : word;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool spare_recordings(const struct query *query)
{
    const char *output = query->output.path;
    for (size_t i = 0; output && i < query->command->recording_count; i++)
        if (input_includes(query->recordings[i], output))
            return error_set(query->error, "%s: is the recording itself; choose another -o",
                             output);
    return !output || !g_str_has_suffix(output, ".heap") ||
           error_set(query->error, "%s: .heap is for recordings; choose another -o", output);
}

bool query_parse(struct query *query, const struct query_command *command, int argc, char **argv,
                 struct error *error)
{
    query->command = command;
    query->error = query->times.error = query->suppressions.error = error;
    query->output.format = -1;
    if (!arguments_parse(command->argp, argc, argv, 0, query, error))
        return false;
    if (!query->recordings[command->recording_count - 1])
        return error_set(error, "%s needs %s, as in: heapledger %s %s", argv[0],
                         command->recording_count == 1 ? "a recording" : "two recordings", argv[0],
                         command->example);
    if (query->options.metric == METRIC_LEAKED && time_options_given(&query->times))
        return error_set(error, "--metric leaked takes no --from or --to: a scan does not know "
                                "when a block was lost");
    if (query->options.metric == METRIC_LEAKED && query->options.selection.space != SPACE_HEAP)
        return error_set(error, "--metric leaked takes no --mapped or --pools: only the heap is "
                                "scanned for leaks");
    symbol_options_set_pids(&query->symbols, query->processes.pids);
    return destination_settle_format(&query->output, command->formats, error) &&
           spare_recordings(query);
}

void query_deinit(struct query *query)
{
    g_free(query->options.wrappers);
    g_free(query->options.filters);
    g_free(query->processes.pids);
    g_free(query->processes.names);
    suppressions_deinit(&query->suppressions.chosen);
    symbol_options_deinit(&query->symbols);
    destination_deinit(&query->output);
}

/* A file whose name is a number comes before the process of that id. */
static bool load_named(struct profile *profile, const struct query *query, const char *name)
{
    uint32_t pid = 0;
    if (!running_parse_pid(name, &pid) || g_file_test(name, G_FILE_TEST_EXISTS))
        return load_recording(profile, name, &query->symbols, query->error);
    CLEANUP(running_deinit) struct running running = {0};
    if (!running_init(&running, pid, query->error))
        return false;
    struct symbolizer_options symbols = running_symbols(&running, query->symbols);
    return load_recording(profile, running.folder, &symbols, query->error);
}

bool loaded_init(struct loaded *loaded, const struct query *query, const char *recording)
{
    const struct report_options *options = &query->options;
    struct profile *profile = &loaded->profile;
    profile_init(profile);
    if (!load_named(profile, query, recording))
        return false;
    suppressions_apply(&query->suppressions.chosen, profile);
    if (options->metric == METRIC_LEAKED && !profile_has_scan(profile))
        return error_set(query->error,
                         "%s: the recording has no leak scan, so what leaked is not known; "
                         "record with --leaks, or --metric live shows what was never freed",
                         recording);
    bool *processes = NULL;
    struct error cause;
    bool chosen = process_choice_apply(&query->processes, profile, &processes, &cause);
    loaded->selection = (struct selection){
        profile, options->selection.space, processes,
        .stacks = options->filters ? patterns_filter_stacks(profile, options->filters) : NULL};
    return chosen ? time_options_apply(&query->times, &loaded->selection, recording, query->error)
                  : error_set(query->error, "%s: %s", recording, cause.message);
}

void loaded_deinit(struct loaded *loaded)
{
    window_deinit(&loaded->selection.window);
    profile_deinit(&loaded->profile);
    g_free((bool *)loaded->selection.processes);
    g_free((bool *)loaded->selection.stacks);
}

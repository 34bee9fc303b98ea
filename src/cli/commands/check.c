/* heapledger check: a gate for CI. */
#include "base/cleanup.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "cli/options/gate.h"
#include "cli/options/query.h"

enum format { FORMAT_TEXT, FORMAT_JSON };

static const char *const format_names[] = {"text", "json", NULL};

struct request {
    struct query query;
    struct gate gate;
};

static const struct argp_option option_table[] = {
    {.doc = "Output:", .group = 2},
    {"format", QUERY_FORMAT, "F", 0, "text (default) or json", 0},
    QUERY_LIST_OPTIONS,
    QUERY_COLOR_OPTION,
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &((struct request *)state->input)->gate;
    return query_parse_option(key, word, state);
}

static const struct argp check_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "REC",
    .doc = "Hold a recording to budgets. The exit status is 0 within them, 1 over one, and 2 if "
           "the recording is incomplete, sampled or lacks a leak scan that a budget needs.\v"
           "Examples:\n"
           "  heapledger check app.heap --max-peak 200M --max-leaked 0\n"
           "  heapledger check new.heap --baseline main.heap --max-growth 5%",
    .children = (const struct argp_child[]){{&gate_argp, 0, "Budgets:", 1},
                                            {&suppression_options_argp, 0, "Leaks:", 3},
                                            {&symbol_options_argp, 0, "Symbols:", 4},
                                            {0}},
};

static void request_deinit(struct request *request)
{
    query_deinit(&request->query);
    gate_deinit(&request->gate);
}

static bool prepare(struct gate *gate, const struct query *query, struct error *error)
{
    if (!gate_has_budgets(gate) && !gate->baseline.name)
        return error_set(error, "check needs a budget: --max-peak, --max-resident, --max-leaked, "
                                "--max-allocations, or --baseline with --max-growth");
    return gate_prepare(gate, &query->symbols, &query->suppressions.chosen);
}

int command_check(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&check_argp, format_names, 1,
                                                 "app.heap --max-peak 200M"};
    CLEANUP(request_deinit) struct request request = {.gate.error = error};
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    struct query *query = &request.query;
    if (!query_parse(query, &command, argc, argv, error) || !prepare(&request.gate, query, error) ||
        !loaded_init(&loaded, query, query->recordings[0]))
        return STATUS_ERROR;
    struct report_options options = query->options;
    options.selection = loaded.selection;
    int status =
        gate_judge(&request.gate, &options, query->recordings[0],
                   query->output.format == FORMAT_JSON ? verdicts_json : verdicts_text, stdout);
    return output_finish(stdout, "standard output", error) ? status : STATUS_ERROR;
}

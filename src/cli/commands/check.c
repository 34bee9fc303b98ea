/* heapledger check: a gate for CI. */
#include "base/cleanup.h"
#include "cli/commands/commands.h"
#include "cli/options/gate.h"
#include "cli/options/query.h"

enum format { FORMAT_TEXT, FORMAT_JSON };

static const char *const format_names[] = {"text", "json", NULL};

static void add_options(struct query *query)
{
    const struct option_row rows[] = {
        {.help = "Output:"},
        {"format", "F", "text (default) or json", .choice = &query->output.format, format_names},
        QUERY_LIST_OPTIONS(query),
        QUERY_COLOR_OPTION(query),
        {0},
    };
    arguments_add(&query->arguments, rows);
    suppression_options_add(&query->arguments, "Leaks:", &query->suppressions);
}

static const struct usage usage = {
    .operands = "REC",
    .doc = "Hold a recording to budgets. The exit status is 0 within them, 1 over one, and 2 if "
           "the recording is incomplete, sampled or lacks a leak scan that a budget needs.\v"
           "Examples:\n"
           "  heapledger check app.heap --max-peak 200M --max-leaked 0\n"
           "  heapledger check new.heap --baseline main.heap --max-growth 5%",
};

static bool prepare(struct gate *gate, struct query *query, struct error *error)
{
    query->wants_pages =
        gate->budget.limited[METRIC_PINNED] || gate->budget.limited[METRIC_UNTOUCHED];
    if (!gate_has_budgets(gate) && !gate->baseline.name)
        return error_set(
            error,
            "check needs a budget: --max-peak, --max-resident, --max-leaked, "
            "--max-allocations, --max-pinned, --max-untouched, or --baseline with --max-growth");
    return gate_prepare(gate, &query->symbols, &query->suppressions, error);
}

int command_check(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&usage, format_names, 1,
                                                 "app.heap --max-peak 200M"};
    CLEANUP(query_deinit) struct query query = {0};
    CLEANUP(gate_deinit) struct gate gate = {0};
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    gate_options_add(&query.arguments, "Budgets:", &gate);
    add_options(&query);
    if (!query_parse(&query, &command, argc, argv, error) || !prepare(&gate, &query, error) ||
        !loaded_init(&loaded, &query, query.recordings[0]))
        return STATUS_ERROR;
    query.options.selection = loaded.selection;
    int status = gate_judge(&gate, &query.options, query.recordings[0],
                            query.output.format == FORMAT_JSON ? verdicts_json : verdicts_text,
                            stdout, error);
    return output_finish(stdout, "standard output", error) ? status : STATUS_ERROR;
}

/* heapledger check: a gate for CI. */
#include "base/cleanup.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/gate.h"
#include "cli/list_options.h"
#include "cli/load.h"
#include "cli/suppression_options.h"
#include "cli/symbol_options.h"

struct request {
    const char *recording;
    int format;
    struct gate gate;
    struct list_options list;
    struct symbolizer_options symbols;
    struct suppression_options suppressions;
};

enum { OPTION_FORMAT = 256 };

static const struct argp_option option_table[] = {
    {"format", OPTION_FORMAT, "F", 0, "text (default) or json", 2},
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    static const char *const formats[] = {"text", "json", NULL};
    struct request *request = state->input;
    struct error *error = request->gate.error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->gate;
        state->child_inputs[1] = &request->list;
        state->child_inputs[2] = &request->suppressions;
        state->child_inputs[3] = &request->symbols;
        return 0;
    case ARGP_KEY_ARG:
        if (!request->recording) {
            request->recording = word;
            return 0;
        }
        error_set(error, "check reads one recording, but got '%s' and '%s'; see --baseline",
                  request->recording, word);
        return EINVAL;
    case OPTION_FORMAT:
        request->format = arguments_choose("--format", word, formats, error);
        return request->format >= 0 ? 0 : EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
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
                                            {&list_options_argp, 0, "Output:", 2},
                                            {&suppression_options_argp, 0, "Leaks:", 3},
                                            {&symbol_options_argp, 0, "Symbols:", 4},
                                            {0}},
};

static void request_deinit(struct request *request)
{
    gate_deinit(&request->gate);
    g_free(request->list.report.wrappers);
    symbol_options_deinit(&request->symbols);
    suppressions_deinit(&request->suppressions.chosen);
}

static bool prepare(struct request *request, struct error *error)
{
    if (!request->recording)
        return error_set(
            error, "check needs a recording, as in: heapledger check app.heap --max-peak 200M");
    if (!gate_has_budgets(&request->gate) && !request->gate.baseline.name)
        return error_set(error, "check needs a budget: --max-peak, --max-leaked, "
                                "--max-allocations, or --baseline with --max-growth");
    return gate_prepare(&request->gate, &request->symbols, &request->suppressions.chosen);
}

int command_check(int argc, char **argv, struct error *error)
{
    CLEANUP(request_deinit)
    struct request request = {
        .gate.error = error, .list.error = error, .suppressions.error = error};
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    if (!arguments_parse(&check_argp, argc, argv, 0, &request, error) ||
        !prepare(&request, error) ||
        !load_recording(&profile, request.recording, &request.symbols, error))
        return STATUS_ERROR;
    suppressions_apply(&request.suppressions.chosen, &profile);
    struct report_options options = request.list.report;
    options.selection.profile = &profile;
    int status = gate_judge(&request.gate, &options, request.recording,
                            request.format ? verdicts_json : verdicts_text, stdout);
    return output_finish(stdout, "standard output", error) ? status : STATUS_ERROR;
}

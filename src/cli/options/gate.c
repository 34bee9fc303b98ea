#include "cli/options/gate.h"

#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/options/arguments.h"
#include "cli/options/process_choice.h"

enum {
    OPTION_MAX_PEAK = 0x7000,
    OPTION_MAX_RESIDENT,
    OPTION_MAX_LEAKED,
    OPTION_MAX_ALLOCATIONS,
    OPTION_BASELINE,
    OPTION_MAX_GROWTH,
    OPTION_METRIC,
    OPTION_PROCESS,
};

static const struct argp_option option_table[] = {
    {"max-peak", OPTION_MAX_PEAK, "SIZE", 0, "Fail if any process's heap passes SIZE", 0},
    {"max-resident", OPTION_MAX_RESIDENT, "SIZE", 0,
     "Fail if any process's resident memory passes SIZE, whatever it allocates with", 0},
    {"max-leaked", OPTION_MAX_LEAKED, "SIZE", 0, "Fail if more than SIZE is leaked", 0},
    {"max-allocations", OPTION_MAX_ALLOCATIONS, "N", 0, "Fail past N allocations", 0},
    {"baseline", OPTION_BASELINE, "REC", 0, "The recording that --max-growth compares with", 0},
    {"max-growth", OPTION_MAX_GROWTH, "N%", 0,
     "Fail if the peak, the allocations or the leaks grew by more than this", 0},
    {"metric", OPTION_METRIC, "M", 0, "Apply --max-growth only to this figure (repeatable)", 0},
    {"process", OPTION_PROCESS, "NAME", 0, "Judge only processes of this name or glob (repeatable)",
     0},
    {0},
};

static uint64_t *limit_of(struct gate *gate, enum metric metric)
{
    gate->budget.limited[metric] = true;
    return &gate->budget.limits[metric];
}

static bool parse_value(struct gate *gate, int key, char *word)
{
    struct error *error = gate->error;
    switch (key) {
    case OPTION_MAX_PEAK:
        return quantity_size("--max-peak", word, limit_of(gate, METRIC_PEAK), error);
    case OPTION_MAX_RESIDENT:
        gate->budget.limits_resident = true;
        return quantity_size("--max-resident", word, &gate->budget.resident_limit, error);
    case OPTION_MAX_LEAKED:
        return quantity_size("--max-leaked", word, limit_of(gate, METRIC_LEAKED), error);
    case OPTION_MAX_ALLOCATIONS:
        return quantity_count("--max-allocations", word, limit_of(gate, METRIC_ALLOCATIONS), error);
    case OPTION_MAX_GROWTH:
        gate->has_growth = true;
        return quantity_percent("--max-growth", word, &gate->budget.growth_percent, error);
    case OPTION_BASELINE:
        gate->baseline.name = word;
        return true;
    case OPTION_PROCESS:
        return arguments_pattern("--process", word, &gate->processes, error);
    default: {
        int metric = arguments_choose("--metric", word, metric_names, error);
        if (metric >= 0)
            gate->budget.compared[metric] = true;
        return metric >= 0;
    }
    }
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    if (key < OPTION_MAX_PEAK || key > OPTION_PROCESS)
        return ARGP_ERR_UNKNOWN;
    return parse_value(state->input, key, word) ? 0 : EINVAL;
}

const struct argp gate_argp = {.options = option_table, .parser = parse_option};

void gate_deinit(struct gate *gate)
{
    g_free(gate->processes);
    g_free((bool *)gate->baseline.selection.processes);
    profile_deinit(&gate->baseline_profile);
}

static bool any_of(const bool flags[BUDGET_METRICS])
{
    for (int metric = 0; metric < BUDGET_METRICS; metric++)
        if (flags[metric])
            return true;
    return false;
}

bool gate_judges_heap(const struct gate *gate)
{
    return gate->has_growth || budget_limits_heap(&gate->budget);
}

bool gate_has_budgets(const struct gate *gate)
{
    return gate_judges_heap(gate) || gate->budget.limits_resident;
}

static const struct subject *baseline_of(const struct gate *gate)
{
    return gate->baseline.name ? &gate->baseline : NULL;
}

bool gate_prepare(struct gate *gate, const struct symbolizer_options *symbols,
                  const struct suppressions *suppressions)
{
    struct error *error = gate->error;
    if (gate->baseline.name && !gate->has_growth)
        return error_set(error, "--baseline needs a limit, such as --max-growth 5%%");
    if (!gate->baseline.name && (gate->has_growth || any_of(gate->budget.compared)))
        return error_set(error, "%s needs --baseline, a recording to compare with",
                         gate->has_growth ? "--max-growth" : "--metric");
    if (gate->processes && !gate_has_budgets(gate))
        return error_set(error, "--process says whose budget it is, but no budget is given");
    if (!gate->baseline.name)
        return true;

    struct profile *profile = &gate->baseline_profile;
    profile_init(profile);
    bool *processes = NULL;
    bool loaded = load_recording(profile, gate->baseline.name, symbols, error) &&
                  process_choice_apply(&(struct process_choice){.names = gate->processes}, profile,
                                       &processes, error);
    gate->baseline.selection = (struct selection){.profile = profile, .processes = processes};
    if (loaded)
        suppressions_apply(suppressions, profile);
    return loaded && budget_check_baseline(&gate->budget, &gate->baseline, error);
}

bool gate_needs_scan(const struct gate *gate)
{
    return budget_needs_scan(&gate->budget, baseline_of(gate));
}

int gate_judge(const struct gate *gate, const struct report_options *options, const char *name,
               verdict_writer *writer, FILE *out)
{
    g_autofree bool *processes = NULL;
    if (!process_choice_apply(&(struct process_choice){.names = gate->processes},
                              options->selection.profile, &processes, gate->error))
        return STATUS_ERROR;
    struct comparison comparison = {
        *options, gate->baseline.selection, {gate->baseline.name, name}};
    comparison.options.selection.processes = processes;
    g_autoptr(GArray) verdicts =
        budget_judge(&gate->budget, &(struct subject){comparison.options.selection, name},
                     baseline_of(gate), gate->error);
    if (!verdicts)
        return STATUS_ERROR;
    writer(&comparison, verdicts, out);
    return verdicts_pass(verdicts) ? 0 : STATUS_OVER_BUDGET;
}

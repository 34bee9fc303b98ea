#include "cli/options/gate.h"

#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/options/process_choice.h"

static bool read_metric(const char *option, const char *word, void *compared, struct error *error)
{
    int metric = arguments_choose(option, word, metric_names, error);
    if (metric >= 0)
        ((bool *)compared)[metric] = true;
    return metric >= 0;
}

void gate_options_add(struct arguments *arguments, const char *heading, struct gate *gate)
{
    struct budget *budget = &gate->budget;
    const struct option_row rows[] = {
        {.help = heading},
        {"max-peak", "SIZE", "Fail if any process's heap passes SIZE",
         .given = &budget->limited[METRIC_PEAK], .number = &budget->limits[METRIC_PEAK],
         quantity_size},
        {"max-resident", "SIZE",
         "Fail if any process's resident memory passes SIZE, whatever it allocates with",
         .given = &budget->limits_resident, .number = &budget->resident_limit, quantity_size},
        {"max-leaked", "SIZE", "Fail if more than SIZE is leaked",
         .given = &budget->limited[METRIC_LEAKED], .number = &budget->limits[METRIC_LEAKED],
         quantity_size},
        {"max-allocations", "N", "Fail past N allocations",
         .given = &budget->limited[METRIC_ALLOCATIONS],
         .number = &budget->limits[METRIC_ALLOCATIONS], quantity_count},
        {"max-pinned", "SIZE", "Fail if live blocks keep more than SIZE of freed memory resident",
         .given = &budget->limited[METRIC_PINNED], .number = &budget->limits[METRIC_PINNED],
         quantity_size},
        {"max-untouched", "SIZE", "Fail if more than SIZE of live blocks was never touched",
         .given = &budget->limited[METRIC_UNTOUCHED], .number = &budget->limits[METRIC_UNTOUCHED],
         quantity_size},
        {"baseline", "REC", "The recording that --max-growth compares with",
         .text = &gate->baseline.name},
        {"max-growth", "N%",
         "Fail if the peak, the allocations or the leaks grew by more than this",
         .given = &gate->has_growth, .percent = &budget->growth_percent},
        {"metric", "M", "Apply --max-growth only to this figure (repeatable)",
         .given = &budget->chooses_compared, .read = read_metric, budget->compared},
        {"process", "NAME", "Judge only processes of this name or glob (repeatable)",
         .patterns = &gate->processes},
        {0},
    };
    arguments_add(arguments, rows);
}

void gate_deinit(struct gate *gate)
{
    g_free(gate->processes);
    g_free((bool *)gate->baseline.selection.processes);
    profile_deinit(&gate->baseline_profile);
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
                  const struct suppressions *suppressions, struct error *error)
{
    if (gate->baseline.name && !gate->has_growth)
        return error_set(error, "--baseline needs a limit, such as --max-growth 5%%");
    if (!gate->baseline.name && (gate->has_growth || gate->budget.chooses_compared))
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
               verdict_writer *writer, FILE *out, struct error *error)
{
    g_autofree bool *processes = NULL;
    if (!process_choice_apply(&(struct process_choice){.names = gate->processes},
                              options->selection.profile, &processes, error))
        return STATUS_ERROR;
    struct comparison comparison = {
        *options, gate->baseline.selection, {gate->baseline.name, name}};
    comparison.options.selection.processes = processes;
    g_autoptr(GArray) verdicts =
        budget_judge(&gate->budget, &(struct subject){comparison.options.selection, name},
                     baseline_of(gate), error);
    if (!verdicts)
        return STATUS_ERROR;
    writer(&comparison, verdicts, out);
    return verdicts_pass(verdicts) ? 0 : STATUS_OVER_BUDGET;
}

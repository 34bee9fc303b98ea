/* The budget options that `check` and `run` share, and the judging of a recording by them. */
#ifndef CLI_OPTIONS_GATE_H
#define CLI_OPTIONS_GATE_H

#include "analysis/suppressions.h"
#include "cli/options/arguments.h"
#include "report/text/budgets.h"
#include "symbols/symbolizer.h"

struct gate {
    struct budget budget;
    bool has_growth;
    char **processes; /* NULL-terminated names, or NULL. */
    struct subject baseline;
    struct profile baseline_profile;
};

/* `gate` starts as zeros. */
void gate_options_add(struct arguments *arguments, const char *heading, struct gate *gate);
void gate_deinit(struct gate *gate);

bool gate_has_budgets(const struct gate *gate);

/* Whether any of them is not on resident memory. */
bool gate_judges_heap(const struct gate *gate);

/* Checks that the options go together, and reads any baseline. */
bool gate_prepare(struct gate *gate, const struct symbolizer_options *symbols,
                  const struct suppressions *suppressions, struct error *error);

bool gate_needs_scan(const struct gate *gate);

typedef void verdict_writer(const struct comparison *, const GArray *verdicts, FILE *out);

/* Judges the whole profile that `options` names. Returns 0, STATUS_OVER_BUDGET or STATUS_ERROR. */
int gate_judge(const struct gate *gate, const struct report_options *options, const char *name,
               verdict_writer *writer, FILE *out, struct error *error);

#endif

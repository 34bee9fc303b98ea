/* Says which budgets were kept, and names the code that broke the others. */
#ifndef REPORT_TEXT_BUDGETS_H
#define REPORT_TEXT_BUDGETS_H

#include "analysis/compare/budget.h"
#include "report/diff/comparison.h"

/* The comparison's old side matters only to relative verdicts. */
void verdicts_text(const struct comparison *comparison, const GArray *verdicts, FILE *out);
void verdicts_json(const struct comparison *comparison, const GArray *verdicts, FILE *out);

#endif

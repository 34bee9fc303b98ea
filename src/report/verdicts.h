/* Says which budgets were kept, and names the code that broke the others. */
#ifndef REPORT_VERDICTS_H
#define REPORT_VERDICTS_H

#include "analysis/budget.h"
#include "report/comparison.h"

/* The comparison's old side matters only to relative verdicts. */
void verdicts_text(const struct comparison *comparison, const GArray *verdicts, FILE *out);
void verdicts_json(const struct comparison *comparison, const GArray *verdicts, FILE *out);

#endif

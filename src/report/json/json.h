/* The parts of the JSON report that the page's data shares. docs/reports.md describes them. */
#ifndef REPORT_JSON_JSON_H
#define REPORT_JSON_JSON_H

#include "analysis/findings/findings.h"
#include "report/report.h"

#include <jansson.h>

json_t *json_finding(const struct profile *profile, const struct finding *finding);

/* The members that name no stack: totals, notes, processes, ticks and the like. */
json_t *json_facts(const struct findings *findings);

json_t *json_grower(const struct report_options *options, struct paths *paths,
                    const struct grower *grower);

#endif

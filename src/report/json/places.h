/* Places and stacks as the JSON values that docs/reports.md describes. */
#ifndef REPORT_JSON_PLACES_H
#define REPORT_JSON_PLACES_H

#include "analysis/stacks/paths.h"

#include <jansson.h>

json_t *json_place(const struct profile *profile, const struct place *place);

/* Innermost first, with at most `depth` callers unless that is zero. */
json_t *json_stack(const struct paths *paths, struct path_id path, size_t depth);

#endif

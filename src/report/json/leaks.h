/* The `leaks` member of the JSON report, as docs/leaks.md describes it. */
#ifndef REPORT_JSON_LEAKS_H
#define REPORT_JSON_LEAKS_H

#include "analysis/stacks/paths.h"
#include "profile/selection.h"

#include <jansson.h>

json_t *json_leaks_value(const struct selection *selection, struct paths *paths);

#endif

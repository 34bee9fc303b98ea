/* What the JSON report says of a log beside the usual; docs/logs.md describes it. */
#ifndef REPORT_JSON_LOG_H
#define REPORT_JSON_LOG_H

#include "profile/selection.h"

#include <jansson.h>

/* The selection's profile has a `log`. */
json_t *json_log_value(const struct selection *selection);

#endif

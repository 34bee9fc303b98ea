/* The censuses of pages in the JSON report. */
#ifndef REPORT_JSON_WASTE_H
#define REPORT_JSON_WASTE_H

#include "profile/selection.h"

#include <jansson.h>

/* Those of the selected processes. */
json_t *json_page_censuses(const struct selection *selection);

json_t *json_waste(const struct waste *waste, bool knows_pinned);

#endif

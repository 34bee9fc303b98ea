/* Blocks by type, for the JSON report and the page. */
#ifndef REPORT_JSON_TYPES_H
#define REPORT_JSON_TYPES_H

#include "profile/types.h"
#include "report/json/stream.h"
#include "report/report.h"

/* An object with the type and its figures. */
json_t *json_type_total(const struct type_total *total);

/* What json_entries_write() is to the other groupings. */
void json_types_write(struct json_stream *stream, const struct report_options *options,
                      struct paths *paths);

#endif

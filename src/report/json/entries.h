/* The ranked list of the JSON report, with the members that describe it. */
#ifndef REPORT_JSON_ENTRIES_H
#define REPORT_JSON_ENTRIES_H

#include "report/json/stream.h"
#include "report/report.h"

enum { JSON_DEFAULT_ENTRIES = 100 };

void json_entries_write(struct json_stream *stream, const struct report_options *options,
                        struct paths *paths, struct process_id peak_process, bool scanned);

#endif

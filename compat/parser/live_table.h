/* The largest blocks and mappings of each call that are live at the end of a log, one by one. */
#ifndef PARSER_LIVE_TABLE_H
#define PARSER_LIVE_TABLE_H

#include "base/error.h"
#include "report/html/html.h"

struct live_table {
    struct html_table table; /* In order of address. */
    GArray *cells;
    GStringChunk *texts;
};

/* The profile is a log's, and has `events`. */
bool live_table_init(struct live_table *table, const struct profile *profile, struct error *error);
void live_table_deinit(struct live_table *table);

#endif

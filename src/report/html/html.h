/* The HTML report: one file that holds the page of web/ and the figures that it shows. */
#ifndef REPORT_HTML_HTML_H
#define REPORT_HTML_HTML_H

#include "report/report.h"

enum html_unit { HTML_TEXT, HTML_BYTES, HTML_COUNT };

struct html_column {
    const char *title;
    enum html_unit unit;
};

/* The column's unit says which member counts. Text may be any bytes, or NULL. */
struct html_cell {
    const char *text;
    uint64_t number;
};

/* A caller's own sortable table, which gets a tab of its own. */
struct html_table {
    const char *title;
    const char *caption; /* Or NULL. */
    const struct html_column *columns;
    const struct html_cell *cells; /* Row after row. */
    size_t column_count, row_count;
    size_t map_column; /* Unless zero, the rows are also a map of tiles, sized by this column. */
};

/* report_html(), with more tables. */
void report_html_with_tables(const struct report_options *options, const struct html_table *tables,
                             size_t table_count, FILE *out);

#endif

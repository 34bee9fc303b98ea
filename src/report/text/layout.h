/* What the parts of a text report share, and how they all show a value and a place. */
#ifndef REPORT_TEXT_LAYOUT_H
#define REPORT_TEXT_LAYOUT_H

#include "base/units.h"
#include "profile/totals.h"
#include "report/text/screen.h"

enum { PAGE_MARGIN = 2 };

struct page {
    const struct report_options *options;
    const struct profile *profile;
    struct totals totals[SPACE_COUNT];
    struct paths paths;
    struct screen screen;
    bool *wants_symbols; /* By module id: something shown would be clearer with them. */
};

void page_init(struct page *page, const struct report_options *options, FILE *out);
void page_deinit(struct page *page);

/* A whole line of prose, at the margin. */
void page_print_line(struct page *page, enum style style, const char *text);

/* Starts a part of the report, after an empty line. The caller ends the line. */
void page_title(struct page *page, const char *title);

struct figure page_value(enum metric metric, uint64_t value);

/* "± 1.20 MiB" for an estimate of so many bytes, or "" if the figure is exact. */
struct figure page_error(const struct page *page, enum space space, uint64_t bytes);

/* Starts a row with a value and its share, which is left out if `total` is zero. The rest of the
 * row is indented past them. */
void page_start_row(struct page *page, enum metric metric, uint64_t value, uint64_t total);

/* Starts a row with the signed difference of two values. */
void page_start_change(struct page *page, enum metric metric, uint64_t before, uint64_t after);

/* The column at which the rows' text starts. */
size_t page_row_indent(const struct page *page, enum metric metric);

/* "index.c:88", or failing that the module's name, or "". For g_free(). */
char *page_source(const struct page *page, const struct place *place);

/* "← index_file index.c:141", for g_free(). A place without a source names its module only if that
 * differs from its callee's. */
char *page_caller(const struct page *page, const struct place *place, const struct place *callee);

/* "python3 (pid 4711)", for g_free(). */
char *page_process(const struct page *page, struct process_id id);

#endif

/* What the parts of a text report share, and how they all show a value and a place. */
#ifndef REPORT_TEXT_LAYOUT_H
#define REPORT_TEXT_LAYOUT_H

#include "analysis/findings/findings.h"
#include "analysis/stacks/patterns.h"
#include "report/text/screen.h"

enum { LAYOUT_MARGIN = 2 };

struct layout {
    const struct report_options *options;
    const struct profile *profile;
    const struct selection *selection;
    const struct totals *totals; /* By space. */
    struct findings findings;
    struct paths paths;
    struct screen screen;
    GArray *cycles; /* Listed at first need. */
};

void layout_init(struct layout *layout, const struct report_options *options, FILE *out);
void layout_deinit(struct layout *layout);

/* A whole line of prose, at the margin. */
void layout_print_line(struct layout *layout, enum style style, const char *text);

/* A line for each finding of a kind that has one phrase. */
void layout_print_findings(struct layout *layout, enum finding_kind kind);

/* An empty line and the findings on symbols, with their remedies. Returns whether there are any. */
bool layout_print_hints(struct layout *layout);

/* Starts a part of the report, after an empty line. */
void layout_title(struct layout *layout, const char *title);

struct figure layout_value(enum metric metric, uint64_t value);

/* Starts a row with a value and its share, which is left out if `total` is zero. The rest of the
 * row is indented past them. */
void layout_start_row(struct layout *layout, enum metric metric, uint64_t value, uint64_t total);

/* Starts a row with the signed difference of two values. */
void layout_start_change(struct layout *layout, enum metric metric, uint64_t before,
                         uint64_t after);

/* "3 other places", for a list of code. An inspection has types and sizes in its stead. */
struct figure layout_other_code(const struct layout *layout, size_t count, const char *noun);

/* "and 3 more pools", under the rows' text. */
void layout_print_rest(struct layout *layout, size_t count, const char *noun);

/* Whether the screen has no room for columns. */
bool layout_is_narrow(const struct layout *layout);

/* The column at which the rows' text starts. */
size_t layout_row_indent(const struct layout *layout, enum metric metric);

/* "index.c:88", or failing that the module's name, or "". For g_free(). */
char *layout_source(const struct layout *layout, const struct place *place);

/* "← index_file index.c:141", for g_free(). A place without a source names its module only if that
 * differs from its callee's. */
char *layout_caller(const struct layout *layout, const struct place *place,
                    const struct place *callee);

/* A type's name, which is whole only with --full, and then any member. For g_free(). */
char *layout_type(const struct layout *layout, const char *type, const char *member);

#endif

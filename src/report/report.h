/* The output formats, each a function of a profile and these options. They do not fail: the caller
 * checks the stream. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "analysis/stacks/ranking.h"

#include <stdio.h>

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

/* Zero is each field's default. */
struct report_options {
    struct selection selection;
    enum metric metric;
    enum grouping by;
    bool metric_chosen, by_chosen; /* With neither, a text report is an overview. */
    size_t top;                    /* Entries in a list. */
    size_t depth;                  /* Callers under an entry. */
    bool full, native, tree;
    bool growth, resident; /* A text report shows only these. */
    bool no_source;        /* A page leaves out the lines of source around its sites. */
    char **wrappers;       /* NULL-terminated, or NULL. */
    char **filters;        /* Likewise: the patterns that picked the selection's stacks. */
    enum color_choice color;
};

static inline enum detail report_detail(const struct report_options *options)
{
    return options->full ? DETAIL_FULL : options->native ? DETAIL_NATIVE : DETAIL_BRIEF;
}

void report_text(const struct report_options *options, FILE *out);
void report_leaks(const struct report_options *options, FILE *out);
void report_json(const struct report_options *options, FILE *out);
void report_folded(const struct report_options *options, FILE *out);
void report_html(const struct report_options *options, FILE *out);
void report_pprof(const struct report_options *options, FILE *out);
void report_massif(const struct report_options *options, FILE *out);

#endif

/* What the commands that read recordings share: their options, and the loading of the part of a
 * recording that those select. */
#ifndef CLI_OPTIONS_QUERY_H
#define CLI_OPTIONS_QUERY_H

#include "analysis/waste_moments.h"
#include "cli/destination.h"
#include "cli/options/process_choice.h"
#include "cli/options/suppressions.h"
#include "cli/options/symbols.h"
#include "cli/options/time.h"
#include "report/report.h"

extern const char *const query_color_names[];

/* Rows of a table of options. */
// clang-format off
#define QUERY_METRIC_OPTION(query, help)                                                           \
    {"metric", "M", help, .given = &(query)->options.metric_chosen,                                \
     .choice = (int *)&(query)->options.metric, metric_names}
#define QUERY_MOMENT_OPTION(query)                                                                 \
    {"moment", "WHEN", "Pinned and untouched bytes at the peak of resident memory or at the end: " \
     "peak or end (default: whichever had more)",                                                  \
     .given = &(query)->moment_chosen, .choice = (int *)&(query)->moment, waste_moment_names}
#define QUERY_BY_OPTION(query, help)                                                               \
    {"by", "G", help, .given = &(query)->options.by_chosen,                                        \
     .choice = (int *)&(query)->options.by, grouping_names}
#define QUERY_LIST_OPTIONS(query)                                                                  \
    {"top", "N", "Show N entries in each list, or 'all'",                                          \
     .number = &(query)->options.top, arguments_limit},                                            \
    {"depth", "N", "Show N levels of callers, or 'all'",                                           \
     .number = &(query)->options.depth, arguments_limit},                                          \
    {"full", NULL, "Show every frame and whole names; fold nothing",                               \
     .given = &(query)->options.full},                                                             \
    {"native", NULL, "Show the C frames between and below a script's, and its libraries'",          \
     .given = &(query)->options.native},                                                           \
    {"wrapper", "PATTERN",                                                                         \
     "Charge this function's allocations to its callers (a name or a glob; repeatable)",           \
     .patterns = &(query)->options.wrappers}
#define QUERY_FILTER_OPTION(query)                                                                 \
    {"filter", "PATTERN",                                                                          \
     "Only stacks with such a function, file or module (a substring or a glob; repeatable)",       \
     .patterns = &(query)->options.filters}
#define QUERY_PID_OPTION(query)                                                                    \
    {"pid", "PID",                                                                                 \
     "Only this process (repeatable); for a log, the running process that can name its callers",   \
     .list = &(query)->processes.pids}
#define QUERY_PROCESS_OPTION(query)                                                                \
    {"process", "NAME", "Only processes of this name or glob (repeatable)",                        \
     .patterns = &(query)->processes.names}
#define QUERY_COLOR_OPTION(query)                                                                  \
    {"color", "WHEN", "auto (default), always or never", .choice = (int *)&(query)->options.color, \
     query_color_names, COLOR_ALWAYS}
#define QUERY_OUTPUT_OPTION(query)                                                                 \
    {"output", "FILE", "Write to FILE instead of standard output", 'o',                            \
     .text = &(query)->output.path}
#define QUERY_OPEN_OPTION(query)                                                                   \
    {"open", NULL, "Write an HTML report and open it in the browser",                              \
     .given = &(query)->output.browse}
// clang-format on

struct query_command {
    const struct usage *usage;
    const char *const *formats; /* NULL-terminated. The first is the default. */
    size_t recording_count;     /* One or two. */
    const char *example;        /* Of its arguments. */
};

struct query {
    struct arguments arguments;
    struct error *error;
    char **recordings;
    struct report_options options;
    bool wants_pages; /* Whatever the metric: a running process is then measured now. */
    bool moment_chosen;
    enum waste_moment moment;
    struct process_choice processes;
    struct time_options times;
    struct suppressions suppressions;
    struct symbolizer_options symbols;
    struct destination output;
};

/* Adds the options for symbols to the command's own, fills in the query and settles its output's
 * format. Deinitialise it even on failure. */
bool query_parse(struct query *query, const struct query_command *command, int argc, char **argv,
                 struct error *error);
void query_deinit(struct query *query);

struct loaded {
    struct profile profile;
    struct selection selection; /* Owns its flags and its window. */
    enum metric metric;         /* The query's, but an inspection has no peak to default to. */
};

/* Fills in a zeroed `loaded` from one of the recordings. Deinitialise it even on failure. */
bool loaded_init(struct loaded *loaded, const struct query *query, const char *recording);
void loaded_deinit(struct loaded *loaded);

#endif

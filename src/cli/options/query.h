/* What the commands that read recordings share: their options, and the loading of the part of a
 * recording that those select.
 *
 * A command lists the options that it takes in its own table, under the keys below, and hands the
 * keys that it does not know to query_parse_option(). Its input starts with a struct query.
 */
#ifndef CLI_OPTIONS_QUERY_H
#define CLI_OPTIONS_QUERY_H

#include "cli/destination.h"
#include "cli/options/process_choice.h"
#include "cli/options/suppressions.h"
#include "cli/options/symbols.h"
#include "cli/options/time.h"
#include "report/report.h"

enum {
    QUERY_METRIC = 0x7100,
    QUERY_BY,
    QUERY_TOP,
    QUERY_DEPTH,
    QUERY_FULL,
    QUERY_WRAPPER,
    QUERY_COLOR,
    QUERY_FILTER,
    QUERY_PID,
    QUERY_PROCESS,
    QUERY_MAPPED,
    QUERY_FORMAT,
    QUERY_OPEN,
    QUERY_OUTPUT = 'o',
};

/* Rows of a table of options. */
// clang-format off
#define QUERY_LIST_OPTIONS                                                                         \
    {"top", QUERY_TOP, "N", 0, "Show N entries in each list, or 'all'", 0},                        \
    {"depth", QUERY_DEPTH, "N", 0, "Show N levels of callers, or 'all'", 0},                       \
    {"full", QUERY_FULL, NULL, 0, "Show every frame and whole names; fold nothing", 0},            \
    {"wrapper", QUERY_WRAPPER, "PATTERN", 0,                                                       \
     "Charge this function's allocations to its callers (a name or a glob; repeatable)", 0}
#define QUERY_FILTER_OPTION                                                                        \
    {"filter", QUERY_FILTER, "PATTERN", 0,                                                         \
     "Only stacks with such a function, file or module (a substring or a glob; repeatable)", 0}
#define QUERY_PID_OPTION                                                                           \
    {"pid", QUERY_PID, "PID", 0,                                                                   \
     "Only this process (repeatable); for a log, the running process that can name its callers", 0}
#define QUERY_PROCESS_OPTION                                                                       \
    {"process", QUERY_PROCESS, "NAME", 0, "Only processes of this name or glob (repeatable)", 0}
#define QUERY_COLOR_OPTION                                                                         \
    {"color", QUERY_COLOR, "WHEN", OPTION_ARG_OPTIONAL, "auto (default), always or never", 0}
#define QUERY_OUTPUT_OPTION                                                                        \
    {"output", QUERY_OUTPUT, "FILE", 0, "Write to FILE instead of standard output", 0}
#define QUERY_OPEN_OPTION                                                                          \
    {"open", QUERY_OPEN, NULL, 0, "Write an HTML report and open it in the browser", 0}
// clang-format on

struct query_command {
    const struct argp *argp;    /* May have the symbol, suppression and time options as children. */
    const char *const *formats; /* NULL-terminated. The first is the default. */
    size_t recording_count;     /* One or two. */
    const char *example;        /* Of its arguments. */
};

struct query {
    const struct query_command *command;
    struct error *error;
    const char *recordings[2];
    struct report_options options;
    struct process_choice processes;
    struct time_options times;
    struct suppression_options suppressions;
    struct symbolizer_options symbols;
    struct destination output;
};

/* Fills in a zeroed query, and settles its output's format. Deinitialise it even on failure. */
bool query_parse(struct query *query, const struct query_command *command, int argc, char **argv,
                 struct error *error);
void query_deinit(struct query *query);

error_t query_parse_option(int key, char *word, struct argp_state *state);

struct loaded {
    struct profile profile;
    struct selection selection; /* Owns its flags and its window. */
};

/* Fills in a zeroed `loaded` from one of the recordings. Deinitialise it even on failure. */
bool loaded_init(struct loaded *loaded, const struct query *query, const char *recording);
void loaded_deinit(struct loaded *loaded);

#endif

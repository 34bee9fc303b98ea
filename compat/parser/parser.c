/* libmtrace's `parser`: the HTML report of a log, with its largest live blocks. */
#include "live_table.h"

#include "base/cleanup.h"
#include "base/out_of_memory.h"
#include "cli/load.h"
#include "cli/notes.h"
#include "cli/options/arguments.h"
#include "cli/options/symbols.h"
#include "profile/log_facts.h"

#include <inttypes.h>

/* The original returns -EINVAL. */
enum { STATUS_USAGE = 1, STATUS_UNREADABLE = 234 };

struct request {
    const char *log;
    bool debug;
    struct symbolizer_options symbols;
    struct arguments symbol_options;
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &request->symbol_options;
    else if (key == 'f')
        request->log = word;
    else if (key == 'p')
        request->symbols.keep_mangled = true;
    else if (key == 'd')
        request->debug = true;
    else if (key == ARGP_KEY_END && !request->log)
        argp_error(state, "name the log with -f FILE");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void parse(struct request *request, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"file", 'f', "FILE", 0, "The libmtrace log, or - for standard input", 0},
        {"plain", 'p', NULL, 0, "Keep the logged names mangled", 0},
        {"debug", 'd', NULL, 0, "Say on standard error what was read", 0},
        {0}};
    symbol_options_add(&request->symbol_options, &request->symbols, true);
    struct argp symbols = {request->symbol_options.table, .parser = arguments_parse_option};
    struct argp argp = {options, parse_option,
                        .doc = "Write a libmtrace log's HTML report to standard output.",
                        .children = (const struct argp_child[]){{.argp = &symbols}, {0}}};
    argp_err_exit_status = STATUS_USAGE;
    argp_parse(&argp, argc, argv, 0, NULL, request);
}

static void print_debug(const struct profile *profile)
{
    const struct log_facts *log = profile->log;
    fprintf(stderr,
            "parser: %" PRIu64 " lines, %" PRIu64 " skipped, %" PRIu64
            " unknown frees, %u frames, %u sites\n",
            log->lines, log->skipped_lines, log->unknown_frees, profile->frames->len - 1,
            profile->sites->len - 1);
    notes_print(profile, "parser");
}

static bool write_page(const struct request *request, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    if (!load_events(&profile, request->log, &request->symbols, error))
        return false;
    if (!profile.log)
        return error_set(error, "%s: is not a log; use heapledger report --format html",
                         request->log);
    CLEANUP(live_table_deinit) struct live_table live = {0};
    if (!live_table_init(&live, &profile, error))
        return false;
    if (request->debug)
        print_debug(&profile);
    struct report_options options = {.selection.profile = &profile, .metric = METRIC_LIVE};
    report_html_with_tables(&options, &live.table, 1, stdout);
    return output_finish(stdout, "standard output", error);
}

int main(int argc, char **argv)
{
    struct request request = {0};
    out_of_memory_init("parser", STATUS_UNREADABLE);
    parse(&request, argc, argv);
    struct error error = {{0}};
    bool written = write_page(&request, &error);
    symbol_options_deinit(&request.symbols);
    error_print(&error, "parser");
    out_of_memory_deinit();
    return written ? 0 : STATUS_UNREADABLE;
}

/* heapledger top: watch a recording on the terminal. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/options/symbols.h"
#include "formats/folder/spool.h"
#include "supervisor/attach/running.h"
#include "top/session.h"

#include <string.h>

#define SHORTEST_INTERVAL_NS (10 * MILLISECOND_NS)

struct request {
    uint64_t interval_ns;
    bool native;
    struct symbolizer_options symbols;
    struct running running;
    struct error *error;
};

static const struct usage usage = {
    .operands = "PID|REC",
    .doc =
        "Watch a recording: memory over time, and places by live bytes, growth or allocation rate. "
        "The keys are on the last line of the screen.\v"
        "Examples:\n"
        "  heapledger top 4711\n"
        "  heapledger top app.heap",
};

static bool open_feed(struct feed *feed, struct request *request, const char *subject)
{
    enum detail detail = request->native ? DETAIL_NATIVE : DETAIL_BRIEF;
    uint32_t pid = 0;
    if (running_parse_pid(subject, &pid)) {
        if (!running_init(&request->running, pid, request->error))
            return false;
        request->symbols = running_symbols(&request->running, request->symbols);
        return feed_init_live(feed, request->running.folder, &request->symbols, detail,
                              request->error);
    }
    /* An earlier run's file may lie beside the folder of the present one. */
    g_autofree char *folder = spool_find_folder(subject);
    if (folder)
        return feed_init_live(feed, folder, &request->symbols, detail, request->error);
    struct profile profile;
    profile_init(&profile);
    bool loaded = load_recording(&profile, subject, &request->symbols, request->error);
    if (loaded)
        feed_init_finished(feed, &profile, detail);
    else
        profile_deinit(&profile);
    return loaded;
}

/* The first process stands for them all. */
static uint32_t process_with_pid(const struct profile *profile, uint32_t pid)
{
    struct process_id id = {profile->processes->len - 1};
    while (id.index && profile_process(profile, id)->pid != pid)
        id.index--;
    return id.index && pid != profile_process(profile, (struct process_id){1})->pid ? id.index : 0;
}

static bool watch(struct request *request, char **operands)
{
    if (g_strv_length(operands) != 1)
        return error_set(request->error,
                         "top needs one process id or recording, as in: heapledger top 4711");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(
            request->error,
            "top needs a terminal; heapledger report and heapledger snapshot work without one");
    if (strcmp(operands[0], "-") == 0)
        return error_set(request->error, "top reads keys from standard input; name a file instead");
    request->symbols.show_progress = false;
    CLEANUP(feed_deinit) struct feed feed = {0};
    return open_feed(&feed, request, operands[0]) &&
           session_run(&feed, process_with_pid(&feed.profile, request->running.pid),
                       CLAMP(request->interval_ns, SHORTEST_INTERVAL_NS, INT64_MAX),
                       request->error);
}

int command_top(int argc, char **argv, struct error *error)
{
    struct request request = {.interval_ns = SECOND_NS, .error = error};
    const struct option_row rows[] = {
        {"interval", "TIME", "Read the recording this often (default: 1s)", 'd',
         .number = &request.interval_ns, quantity_duration},
        {"native", NULL, "Show the C frames between and below a script's, and its libraries'",
         .given = &request.native},
        {0},
    };
    struct arguments arguments = {0};
    arguments_add(&arguments, rows);
    symbol_options_add(&arguments, &request.symbols, true);
    bool watched = arguments_parse(&arguments, &usage, argc, argv, error) &&
                   watch(&request, arguments.operands);
    running_deinit(&request.running);
    symbol_options_deinit(&request.symbols);
    return watched ? 0 : STATUS_ERROR;
}

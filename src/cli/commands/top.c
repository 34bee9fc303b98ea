/* heapledger top: watch a recording on the terminal. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/options/arguments.h"
#include "cli/options/symbols.h"
#include "formats/folder/spool.h"
#include "supervisor/attach/running.h"
#include "top/session.h"

#include <string.h>

#define SHORTEST_INTERVAL_NS (10 * MILLISECOND_NS)

struct request {
    const char *subject;
    uint64_t interval_ns;
    struct symbolizer_options symbols;
    struct running running;
    struct error *error;
};

static const struct argp_option option_table[] = {
    {"interval", 'd', "TIME", 0, "Read the recording this often (default: 1s)", 0},
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case 'd':
        return quantity_duration("--interval", word, &request->interval_ns, request->error)
                   ? 0
                   : EINVAL;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->symbols;
        return 0;
    case ARGP_KEY_ARG:
        request->subject = word;
        return 0;
    case ARGP_KEY_END:
        return state->arg_num == 1 ||
                       error_set(
                           request->error,
                           "top needs one process id or recording, as in: heapledger top 4711")
                   ? 0
                   : EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp top_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "PID|REC",
    .doc =
        "Watch a recording: memory over time, and places by live bytes, growth or allocation rate. "
        "The keys are on the last line of the screen.\v"
        "Examples:\n"
        "  heapledger top 4711\n"
        "  heapledger top app.heap",
    .children = (const struct argp_child[]){{&symbol_options_argp, 0, "Symbols:", 1}, {0}},
};

static bool open_feed(struct feed *feed, struct request *request)
{
    const char *subject = request->subject;
    uint32_t pid = 0;
    if (running_parse_pid(subject, &pid)) {
        if (!running_init(&request->running, pid, request->error))
            return false;
        request->symbols = running_symbols(&request->running, request->symbols);
        return feed_init_live(feed, request->running.folder, &request->symbols, request->error);
    }
    /* An earlier run's file may lie beside the folder of the present one. */
    g_autofree char *folder = spool_find_folder(subject);
    if (folder)
        return feed_init_live(feed, folder, &request->symbols, request->error);
    struct profile profile;
    profile_init(&profile);
    bool loaded = load_recording(&profile, subject, &request->symbols, request->error);
    if (loaded)
        feed_init_finished(feed, &profile);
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

static bool watch(struct request *request)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(
            request->error,
            "top needs a terminal; heapledger report and heapledger snapshot work without one");
    if (strcmp(request->subject, "-") == 0)
        return error_set(request->error, "top reads keys from standard input; name a file instead");
    request->symbols.show_progress = false;
    CLEANUP(feed_deinit) struct feed feed = {0};
    return open_feed(&feed, request) &&
           session_run(&feed, process_with_pid(&feed.profile, request->running.pid),
                       CLAMP(request->interval_ns, SHORTEST_INTERVAL_NS, INT64_MAX),
                       request->error);
}

int command_top(int argc, char **argv, struct error *error)
{
    struct request request = {.interval_ns = SECOND_NS, .error = error};
    bool watched = arguments_parse(&top_argp, argc, argv, 0, &request, error) && watch(&request);
    running_deinit(&request.running);
    symbol_options_deinit(&request.symbols);
    return watched ? 0 : STATUS_ERROR;
}

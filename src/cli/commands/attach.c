/* heapledger attach and detach: record a process that is already running. */
#include "base/clock.h"
#include "base/quantity.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/notes.h"
#include "cli/options/arguments.h"
#include "cli/options/mode.h"
#include "cli/options/pid.h"
#include "cli/options/symbols.h"
#include "report/text/summary.h"
#include "supervisor/attach/attachment.h"
#include "supervisor/attach/hooking.h"

#define DEFAULT_LIMIT_NS (10 * SECOND_NS)

struct request {
    struct attachment_options options;
    struct mode_input mode;
    bool quiet;
};

enum { OPTION_FOR = 256, OPTION_TIMEOUT, OPTION_LEDGER_DIR, OPTION_IGNORE_SECCOMP };

#define IGNORE_SECCOMP                                                                             \
    {                                                                                              \
        "ignore-seccomp", OPTION_IGNORE_SECCOMP, NULL, 0,                                          \
            "Go ahead even if the process's seccomp filter may kill it", 0                         \
    }

static const struct argp_option option_table[] = {
    {.doc = "Recording:", .group = 1},
    {"for", OPTION_FOR, "TIME", 0, "Stop after TIME, such as 30s (default: at Ctrl-C)", 0},
    {"output", 'o', "FILE", 0, "Save to FILE (default: PROGRAM.PID.heap)", 0},
    {"timeout", OPTION_TIMEOUT, "TIME", 0,
     "Give up if no thread is at a safe point within TIME (default: 10s)", 0},
    {"ledger-dir", OPTION_LEDGER_DIR, "DIR", 0, "Keep the ledger in DIR, as the process sees it",
     0},
    IGNORE_SECCOMP,
    {"quiet", 'q', NULL, 0, "Print nothing but errors", 0},
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    struct attachment_options *options = &request->options;
    struct error *error = request->mode.error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->mode;
        state->child_inputs[1] = &options->recording.symbols;
        return 0;
    case OPTION_FOR:
        return quantity_duration("--for", word, &options->duration_ns, error) ? 0 : EINVAL;
    case OPTION_TIMEOUT:
        return quantity_duration("--timeout", word, &options->hooking.limit_ns, error) ? 0 : EINVAL;
    case OPTION_IGNORE_SECCOMP:
        options->hooking.ignores_seccomp = true;
        return 0;
    case 'o':
        options->recording.output = word;
        return 0;
    case 'q':
        request->quiet = true;
        return 0;
    case OPTION_LEDGER_DIR:
        options->recording.ledger_dir = word;
        return 0;
    default:
        return pid_argument_parse(key, word, state, &options->pid, error);
    }
}

static const struct argp attach_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "PID",
    .doc = "Record a process that is already running, then leave it as it was. Blocks that it "
           "allocated earlier are unknown.\v"
           "Examples:\n"
           "  heapledger attach 4711 --for 30s\n"
           "  heapledger attach 4711 --sample 512K --every 10m --keep 6",
    .children = (const struct argp_child[]){{&mode_options_argp, 0, "Long runs:", 2},
                                            {&recording_symbol_options_argp, 0, "Symbols:", 3},
                                            {0}},
};

static void announce(const struct attachment *attachment)
{
    const struct attachment_options *options = attachment->options;
    bool timed = options->duration_ns != UINT64_MAX;
    fprintf(stderr, "heapledger: attached to %u, holding one thread for %s; recording %s%s\n",
            options->pid, units_duration(attachment->pause_ns).text,
            timed ? "for " : "until Ctrl-C",
            timed ? units_duration(options->duration_ns).text : "");
}

int command_attach(int argc, char **argv, struct error *error)
{
    /* Static, as the process is about to exit, and freeing takes time. */
    static struct request request;
    static struct attachment attachment;
    static struct profile profile;
    request = (struct request){
        .options = {.duration_ns = UINT64_MAX, .hooking.limit_ns = DEFAULT_LIMIT_NS},
        .mode = {&request.options.recording, error}};
    if (!arguments_parse(&attach_argp, argc, argv, 0, &request, error))
        return STATUS_ERROR;
    request.options.recording.symbols.show_progress &= !request.quiet;
    if (!attachment_begin(&attachment, &request.options, error))
        return STATUS_ERROR;
    if (!request.quiet)
        announce(&attachment);
    if (attachment.recording.workspace.set_aside)
        notes_tell("an earlier recording was left unsealed; it is now %s",
                   attachment.recording.workspace.set_aside);
    attachment_wait(&attachment);
    bool unhooked = attachment_unhook(&attachment, error);
    profile_init(&profile);
    if (!attachment_seal(&attachment, &profile, error))
        return STATUS_ERROR;
    if (!request.quiet)
        report_summary(&profile,
                       attachment.recording.output.path ? attachment.recording.output.name : NULL,
                       NULL, stderr);
    return unhooked ? 0 : STATUS_ERROR;
}

struct detach_request {
    uint32_t pid;
    struct hooking_options hooking;
    struct error *error;
};

static error_t parse_detach_option(int key, char *word, struct argp_state *state)
{
    struct detach_request *request = state->input;
    if (key != OPTION_IGNORE_SECCOMP)
        return pid_argument_parse(key, word, state, &request->pid, request->error);
    request->hooking.ignores_seccomp = true;
    return 0;
}

static const struct argp detach_argp = {
    .options = (const struct argp_option[]){IGNORE_SECCOMP, {0}},
    .parser = parse_detach_option,
    .args_doc = "PID",
    .doc = "Remove the hooks that a heapledger attach left in a process when it was killed. "
           "Its FILE.heap.d stays, and heapledger report reads that.\v"
           "Examples:\n"
           "  heapledger detach 4711",
};

int command_detach(int argc, char **argv, struct error *error)
{
    struct detach_request request = {.hooking.limit_ns = DEFAULT_LIMIT_NS, .error = error};
    bool is_abandoned = false;
    hooking_prepare();
    bool detached = arguments_parse(&detach_argp, argc, argv, 0, &request, error) &&
                    hooking_check_owner(request.pid, &is_abandoned, error) &&
                    hooking_stop(request.pid, request.hooking, error);
    return detached ? 0 : STATUS_ERROR;
}

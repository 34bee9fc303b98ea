/* heapledger attach and detach: record a process that is already running. */
#include "base/clock.h"
#include "base/quantity.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/notes.h"
#include "cli/options/mode.h"
#include "cli/options/pid.h"
#include "cli/options/symbols.h"
#include "process/procfs/proc_status.h"
#include "report/text/summary.h"
#include "supervisor/attach/attachment.h"
#include "supervisor/attach/hooking.h"

#define DEFAULT_LIMIT_NS (10 * SECOND_NS)

static struct option_row seccomp_option(struct hooking_options *hooking)
{
    return (struct option_row){"ignore-seccomp", NULL,
                               "Go ahead even if the process's seccomp filter may kill it",
                               .given = &hooking->ignores_seccomp};
}

static const struct usage attach_usage = {
    .operands = "PID",
    .doc = "Record a process that is already running, then leave it as it was. Blocks that it "
           "allocated earlier are unknown.\v"
           "Examples:\n"
           "  heapledger attach 4711 --for 30s\n"
           "  heapledger attach 4711 --sample 512K --every 10m --keep 6",
};

static bool parse(struct attachment_options *options, bool *quiet, int argc, char **argv,
                  struct error *error)
{
    const struct option_row rows[] = {
        {.help = "Recording:"},
        {"for", "TIME", "Stop after TIME, such as 30s (default: at Ctrl-C)",
         .number = &options->duration_ns, quantity_duration},
        {"output", "FILE", "Save to FILE (default: PROGRAM.PID.heap)", 'o',
         .text = &options->recording.output},
        {"timeout", "TIME", "Give up if no thread is at a safe point within TIME (default: 10s)",
         .number = &options->hooking.limit_ns, quantity_duration},
        {"ledger-dir", "DIR", "Keep the ledger in DIR, as the process sees it",
         .text = &options->recording.ledger_dir},
        seccomp_option(&options->hooking),
        {"quiet", NULL, "Print nothing but errors", 'q', .given = quiet},
        {0},
    };
    struct arguments arguments = {0};
    arguments_add(&arguments, rows);
    mode_options_add(&arguments, &options->recording);
    symbol_options_add(&arguments, &options->recording.symbols, false);
    return pid_argument_parse(&arguments, &attach_usage, argc, argv, &options->pid, error) &&
           mode_options_check(&options->recording, error);
}

enum { WORTH_INSPECTING = 256 << 20 };

static void announce(const struct attachment *attachment)
{
    const struct attachment_options *options = attachment->options;
    bool timed = options->duration_ns != UINT64_MAX;
    fprintf(stderr, "heapledger: attached to %u, holding one thread for %s; recording %s%s\n",
            options->pid, units_duration(attachment->pause_ns).text,
            timed ? "for " : "until Ctrl-C",
            timed ? units_duration(options->duration_ns).text : "");
    uint64_t resident = status_memory_bytes(options->pid, "RssAnon");
    if (resident >= WORTH_INSPECTING)
        notes_tell("it has %s already; heapledger inspect %u says what that is",
                   units_size(resident).text, options->pid);
}

int command_attach(int argc, char **argv, struct error *error)
{
    /* Static, as the process is about to exit, and freeing takes time. */
    static struct attachment_options options = {.duration_ns = UINT64_MAX,
                                                .hooking.limit_ns = DEFAULT_LIMIT_NS};
    static struct attachment attachment;
    static struct profile profile;
    bool quiet = false;
    if (!parse(&options, &quiet, argc, argv, error))
        return STATUS_ERROR;
    options.recording.symbols.show_progress &= !quiet;
    if (!attachment_begin(&attachment, &options, error))
        return STATUS_ERROR;
    if (!quiet)
        announce(&attachment);
    if (attachment.recording.workspace.set_aside)
        notes_tell("an earlier recording was left unsealed; it is now %s",
                   attachment.recording.workspace.set_aside);
    attachment_wait(&attachment);
    bool unhooked = attachment_unhook(&attachment, error);
    profile_init(&profile);
    if (!attachment_seal(&attachment, &profile, error))
        return STATUS_ERROR;
    if (!quiet)
        report_summary(&profile,
                       attachment.recording.output.path ? attachment.recording.output.name : NULL,
                       stderr);
    return unhooked ? 0 : STATUS_ERROR;
}

static const struct usage detach_usage = {
    .operands = "PID",
    .doc = "Remove the hooks that a heapledger attach left in a process when it was killed. "
           "Its FILE.heap.d stays, and heapledger report reads that.\v"
           "Examples:\n"
           "  heapledger detach 4711",
};

int command_detach(int argc, char **argv, struct error *error)
{
    struct hooking_options hooking = {.limit_ns = DEFAULT_LIMIT_NS};
    struct arguments arguments = {0};
    arguments_add(&arguments, (struct option_row[]){seccomp_option(&hooking), {0}});
    uint32_t pid = 0;
    bool is_abandoned = false;
    hooking_prepare();
    bool detached = pid_argument_parse(&arguments, &detach_usage, argc, argv, &pid, error) &&
                    hooking_check_owner(pid, &is_abandoned, error) &&
                    hooking_stop(pid, hooking, error);
    return detached ? 0 : STATUS_ERROR;
}

/* heapledger run: record a program and its descendants. */
#include "cli/commands/commands.h"
#include "cli/notes.h"
#include "cli/options/gate.h"
#include "cli/options/mode.h"
#include "cli/options/suppressions.h"
#include "cli/options/symbols.h"
#include "plan/named/declaration.h"
#include "process/procfs/proc_stat.h"
#include "profile/leaks.h"
#include "report/text/summary.h"
#include "supervisor/run/supervisor.h"

#include <sys/wait.h>

enum { STATUS_SIGNAL_BASE = 128 };

struct request {
    struct supervisor_options options;
    struct suppressions suppressions;
    struct gate gate;
    char **wrappers;
    bool quiet;
    struct error *error;
};

static const struct usage usage = {
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .doc = "Record a program and its descendants, and print a summary on standard error. The exit "
           "status is the program's, or else 1 over a budget, or 125 if heapledger itself fails.\v"
           "Examples:\n"
           "  heapledger run ./app input.txt\n"
           "  heapledger run -o build.heap -- make -j4\n"
           "  heapledger run --max-peak 200M --max-leaked 0 ./unit_tests\n"
           "  heapledger run --allocator 'pool_get(size),pool_put(block)' ./app\n"
           "  heapledger run --wait -- ./server --daemon",
    .options_come_first = true,
};

static bool read_allocator(G_GNUC_UNUSED const char *option, const char *word, void *allocators,
                           struct error *error)
{
    return named_allocators_add(allocators, word, error);
}

static bool parse(struct request *request, int argc, char **argv)
{
    struct supervisor_options *options = &request->options;
    const struct option_row rows[] = {
        {.help = "Recording:"},
        {"output", "FILE", "Save to FILE (default: PROGRAM.PID.heap)", 'o',
         .text = &options->recording.output},
        {"leaks", NULL, "Scan each process for leaks as it exits", .given = &options->leaks},
        {"no-children", NULL, "Record the first process only", .given = &options->no_children},
        {"events", NULL, "Also keep every call in order, for heapledger events",
         .given = &options->events},
        {"allocator", "FUNCTIONS",
         "Show the blocks of an allocator in the program as a pool. Name its functions with their "
         "arguments, which are size, count, block, pool, or _ for any other (repeatable)",
         .read = read_allocator, .data = &options->allocators},
        {"wait", NULL, "Wait for every descendant, not just the first process",
         .given = &options->wait},
        {"ledger-dir", "DIR",
         "Keep the ledger in DIR while the program runs (default: beside FILE, or under /var/tmp "
         "without -o)",
         .text = &options->recording.ledger_dir},
        {.help = "Summary:"},
        {"quiet", NULL, "Print no summary", 'q', .given = &request->quiet},
        {"wrapper", "PATTERN",
         "Charge this function's allocations to its callers (a name or a glob; repeatable)",
         .patterns = &request->wrappers},
        {0},
    };
    struct arguments arguments = {0};
    arguments_add(&arguments, rows);
    mode_options_add(&arguments, &options->recording);
    symbol_options_add(&arguments, &options->recording.symbols, false);
    suppression_options_add(&arguments, "With --leaks:", &request->suppressions);
    gate_options_add(&arguments, "Budgets, as for heapledger check:", &request->gate);
    if (!arguments_parse(&arguments, &usage, argc, argv, request->error) ||
        !mode_options_check(&options->recording, request->error))
        return false;
    options->command = arguments.operands;
    if (!options->command[0])
        return error_set(request->error,
                         "run needs a program, as in: heapledger run ./app input.txt");
    return !options->events || !options->recording.sample_interval ||
           error_set(request->error,
                     "--events keeps every call, and --sample only a few; choose one");
}

static int status_of_refusal(enum program_verdict verdict)
{
    if (verdict == PROGRAM_NOT_FOUND)
        return STATUS_NOT_FOUND;
    return verdict == PROGRAM_NOT_EXECUTABLE ? STATUS_NOT_EXECUTABLE : STATUS_RUN_FAILED;
}

static void write_failures(const struct comparison *comparison, const GArray *verdicts, FILE *out)
{
    if (!verdicts_pass(verdicts))
        verdicts_text(comparison, verdicts, out);
}

static int judge(const struct request *request, const struct profile *profile, const char *saved)
{
    if (!gate_has_budgets(&request->gate))
        return 0;
    if (!request->quiet)
        fputc('\n', stderr);
    struct report_options options = {.selection = {.profile = profile},
                                     .wrappers = request->wrappers};
    int status =
        gate_judge(&request->gate, &options, saved ? saved : "the recording",
                   request->quiet ? write_failures : verdicts_text, stderr, request->error);
    return status == STATUS_ERROR ? STATUS_RUN_FAILED : status;
}

static bool prepare_gate(struct request *request)
{
    if (gate_judges_heap(&request->gate) && request->options.recording.sample_interval)
        return error_set(request->error, "budgets need exact figures, so they take no --sample");
    if (!gate_prepare(&request->gate, &request->options.recording.symbols, &request->suppressions,
                      request->error))
        return false;
    request->options.leaks |= gate_needs_scan(&request->gate);
    return true;
}

static int conclude(struct supervisor *supervisor, const struct request *request, int status)
{
    static struct profile profile;
    profile_init(&profile);
    /* A program that failed while loading keeps its own status. */
    if (!supervisor_read(supervisor, &profile, request->error))
        return status ? status : STATUS_RUN_FAILED;
    suppressions_apply(&request->suppressions, &profile);
    supervisor_seal(supervisor, &profile);
    bool hinted = !request->quiet && summary_print(&profile, request->wrappers, stderr);
    bool sealed = supervisor_await_seal(supervisor, request->error);
    const char *saved =
        sealed && supervisor->recording.output.path ? supervisor->recording.output.name : NULL;
    if (!request->quiet && saved)
        summary_print_saved(&profile, saved, hinted, stderr);
    if (!request->quiet && request->options.leaks && !profile_has_scan(&profile))
        notes_tell(
            "no process was scanned for leaks. That happens in libc's exit; for a program that is "
            "killed, or bypasses it as Go does, use heapledger leaks PID while it runs");
    if (!request->quiet && saved && supervisor->unfinished)
        notes_tell(
            "some processes are still running, so %s is a snapshot and will be replaced when "
            "they end; --wait waits for them",
            saved);
    if (!request->quiet && supervisor->ends_descendants)
        notes_tell("some processes are still running, and die now because heapledger is pid 1; "
                   "--wait waits for them");
    if (!sealed)
        return STATUS_RUN_FAILED;
    int verdict = judge(request, &profile, saved);
    return status ? status : verdict;
}

int command_run(int argc, char **argv, struct error *error)
{
    /* Static, like the profile: the process is about to exit, and freeing takes time. */
    static struct request request;
    static struct supervisor supervisor;
    request = (struct request){.error = error};
    if (!parse(&request, argc, argv))
        return STATUS_RUN_FAILED;
    if (request.suppressions.patterns) {
        request.options.suppressions = request.suppressions.patterns->str;
        request.options.leaks = true;
    }
    request.options.recording.symbols.show_progress &= !request.quiet;
    if (!prepare_gate(&request))
        return STATUS_RUN_FAILED;
    enum program_verdict verdict = supervisor_start(&supervisor, &request.options, error);
    if (verdict != PROGRAM_FINE)
        return status_of_refusal(verdict);
    if (proc_is_of_another_namespace())
        notes_tell("/proc is another pid namespace's, so times, growth and resident memory will be "
                   "wrong; mount this one's");
    if (supervisor.recording.workspace.set_aside)
        notes_tell("an earlier run left its recording unsealed; it is now %s",
                   supervisor.recording.workspace.set_aside);
    if (!request.quiet)
        notes_tell_abandoned();

    int ending = supervisor_wait(&supervisor);
    int status = WIFEXITED(ending) ? WEXITSTATUS(ending) : STATUS_SIGNAL_BASE + WTERMSIG(ending);
    status = conclude(&supervisor, &request, status);
    supervisor_finish(&supervisor);
    return status;
}

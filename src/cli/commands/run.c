/* heapledger run: record a program and its descendants. */
#include "cli/commands/commands.h"
#include "cli/notes.h"
#include "cli/options/arguments.h"
#include "cli/options/gate.h"
#include "cli/options/mode.h"
#include "cli/options/suppressions.h"
#include "cli/options/symbols.h"
#include "process/procfs/proc_stat.h"
#include "profile/leaks.h"
#include "report/text/summary.h"
#include "supervisor/run/supervisor.h"

#include <sys/wait.h>

enum { STATUS_SIGNAL_BASE = 128 };

struct request {
    struct supervisor_options options;
    struct mode_input mode;
    struct suppression_options suppressions;
    struct gate gate;
    char **wrappers;
    bool quiet;
    struct error *error;
};

enum {
    OPTION_NO_CHILDREN = 256,
    OPTION_EVENTS,
    OPTION_LEAKS,
    OPTION_WAIT,
    OPTION_LEDGER_DIR,
    OPTION_WRAPPER
};

static const struct argp_option option_table[] = {
    {.doc = "Recording:", .group = 1},
    {"output", 'o', "FILE", 0, "Save to FILE (default: PROGRAM.PID.heap)", 0},
    {"leaks", OPTION_LEAKS, NULL, 0, "Scan each process for leaks as it exits", 0},
    {"no-children", OPTION_NO_CHILDREN, NULL, 0, "Record the first process only", 0},
    {"events", OPTION_EVENTS, NULL, 0, "Also keep every call in order, for heapledger events", 0},
    {"wait", OPTION_WAIT, NULL, 0, "Wait for every descendant, not just the first process", 0},
    {"ledger-dir", OPTION_LEDGER_DIR, "DIR", 0,
     "Keep the ledger in DIR while the program runs (default: beside FILE, or under /var/tmp "
     "without -o)",
     0},
    {.doc = "Summary:", .group = 2},
    {"quiet", 'q', NULL, 0, "Print no summary", 0},
    {"wrapper", OPTION_WRAPPER, "PATTERN", 0,
     "Charge this function's allocations to its callers (a name or a glob; repeatable)", 0},
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->options.recording.symbols;
        request->mode = (struct mode_input){&request->options.recording, request->error};
        state->child_inputs[1] = &request->mode;
        state->child_inputs[2] = &request->suppressions;
        state->child_inputs[3] = &request->gate;
        request->suppressions.error = request->gate.error = request->error;
        return 0;
    case ARGP_KEY_ARG:
        request->options.command = state->argv + state->next - 1;
        state->next = state->argc;
        return 0;
    case 'o':
        request->options.recording.output = word;
        return 0;
    case OPTION_NO_CHILDREN:
        request->options.no_children = true;
        return 0;
    case OPTION_EVENTS:
        request->options.events = true;
        return 0;
    case OPTION_LEAKS:
        request->options.leaks = true;
        return 0;
    case OPTION_WAIT:
        request->options.wait = true;
        return 0;
    case OPTION_LEDGER_DIR:
        request->options.recording.ledger_dir = word;
        return 0;
    case 'q':
        request->quiet = true;
        return 0;
    case OPTION_WRAPPER:
        request->wrappers = option_list_append(request->wrappers, word);
        return *word || error_set(request->error, "--wrapper: the pattern is empty") ? 0 : EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp run_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "[--] PROGRAM [ARGUMENT...]",
    .doc = "Record a program and its descendants, and print a summary on standard error. The exit "
           "status is the program's, or else 1 over a budget, or 125 if heapledger itself fails.\v"
           "Examples:\n"
           "  heapledger run ./app input.txt\n"
           "  heapledger run -o build.heap -- make -j4\n"
           "  heapledger run --max-peak 200M --max-leaked 0 ./unit_tests\n"
           "  heapledger run --wait -- ./server --daemon",
    .children = (const struct argp_child[]){{&recording_symbol_options_argp, 0, "Symbols:", 3},
                                            {&mode_options_argp, 0, "Long runs:", 2},
                                            {&suppression_options_argp, 0, "With --leaks:", 4},
                                            {&gate_argp, 0, "Budgets, as for heapledger check:", 5},
                                            {0}},
};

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
    int status = gate_judge(&request->gate, &options, saved ? saved : "the recording",
                            request->quiet ? write_failures : verdicts_text, stderr);
    return status == STATUS_ERROR ? STATUS_RUN_FAILED : status;
}

static bool prepare_gate(struct request *request)
{
    if (gate_judges_heap(&request->gate) && request->options.recording.sample_interval)
        return error_set(request->error, "budgets need exact figures, so they take no --sample");
    if (!gate_prepare(&request->gate, &request->options.recording.symbols,
                      &request->suppressions.chosen))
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
    suppressions_apply(&request->suppressions.chosen, &profile);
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
    if (!arguments_parse(&run_argp, argc, argv, ARGP_IN_ORDER, &request, error))
        return STATUS_RUN_FAILED;
    if (!request.options.command) {
        error_set(error, "run needs a program, as in: heapledger run ./app input.txt");
        return STATUS_RUN_FAILED;
    }
    if (request.options.events && request.options.recording.sample_interval) {
        error_set(error, "--events keeps every call, and --sample only a few; choose one");
        return STATUS_RUN_FAILED;
    }
    if (request.suppressions.chosen.patterns) {
        request.options.suppressions = request.suppressions.chosen.patterns->str;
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

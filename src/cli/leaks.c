/* heapledger leaks: blocks that nothing points to, and who holds the rest. */
#include "profile/leaks.h"
#include "base/cleanup.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "cli/process_choice.h"
#include "cli/suppression_options.h"
#include "cli/symbol_options.h"
#include "report/report.h"
#include "supervisor/live_scan.h"

enum format { FORMAT_TEXT, FORMAT_JSON };

struct request {
    const char *target;
    int format;
    struct report_options options;
    struct process_choice processes;
    struct suppression_options suppressions;
    struct symbolizer_options symbols;
    struct error *error;
};

enum {
    OPTION_TOP = 256,
    OPTION_DEPTH,
    OPTION_FULL,
    OPTION_WRAPPER,
    OPTION_PID,
    OPTION_PROCESS,
    OPTION_FORMAT
};

static const struct argp_option option_table[] = {
    {.doc = "What to show:", .group = 1},
    {"top", OPTION_TOP, "N", 0, "N entries in each list, or 'all'", 0},
    {"depth", OPTION_DEPTH, "N", 0, "N levels of callers, or 'all'", 0},
    {"full", OPTION_FULL, NULL, 0, "Every frame, every step of a path, and whole names", 0},
    {"wrapper", OPTION_WRAPPER, "PATTERN", 0, "Charge this function's blocks to its callers", 0},
    {"pid", OPTION_PID, "PID", 0, "Only this process of the recording (repeatable)", 0},
    {"process", OPTION_PROCESS, "NAME", 0, "Only processes so named (a glob; repeatable)", 0},
    {"format", OPTION_FORMAT, "F", 0, "text (default) or json", 0},
    {0},
};

static bool accept_option(struct request *request, int key, char *word)
{
    static const char *const formats[] = {"text", "json", NULL};
    struct report_options *options = &request->options;
    if (key == OPTION_TOP || key == OPTION_DEPTH)
        return arguments_limit(key == OPTION_TOP ? "--top" : "--depth", word,
                               key == OPTION_TOP ? &options->top : &options->depth, request->error);
    if (key == OPTION_FORMAT)
        return (request->format = arguments_choose("--format", word, formats, request->error)) >= 0;
    options->full |= key == OPTION_FULL;
    if (key == OPTION_WRAPPER)
        return arguments_pattern("--wrapper", word, &options->wrappers, request->error);
    if (key == OPTION_PID)
        request->processes.pids = option_list_append(request->processes.pids, word);
    if (key == OPTION_PROCESS)
        return arguments_pattern("--process", word, &request->processes.names, request->error);
    return true;
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    if (key >= OPTION_TOP && key <= OPTION_FORMAT)
        return accept_option(request, key, word) ? 0 : EINVAL;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &request->suppressions;
        state->child_inputs[1] = &request->symbols;
        return 0;
    }
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (request->target) {
        error_set(request->error, "leaks takes one recording or pid, but got '%s' and '%s'",
                  request->target, word);
        return EINVAL;
    }
    request->target = word;
    return 0;
}

static const struct argp leaks_argp = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "REC\nPID",
    .doc = "Show the blocks that nothing points to, and who holds the rest. REC was recorded with "
           "--leaks. PID is a process that is being recorded: it is held still for the scan, and "
           "then goes on.\v"
           "Examples:\n"
           "  heapledger run --leaks -o app.heap ./app && heapledger leaks app.heap\n"
           "  heapledger leaks \"$(pidof server)\"\n"
           "  heapledger leaks app.heap --suppressions lsan.supp",
    .children = (const struct argp_child[]){{&suppression_options_argp, 0, "Suppressions:", 2},
                                            {&symbol_options_argp, 0, "Symbols:", 3},
                                            {0}},
};

static void request_deinit(struct request *request)
{
    suppressions_deinit(&request->suppressions.chosen);
    symbol_options_deinit(&request->symbols);
    g_free(request->processes.names);
    g_free(request->processes.pids);
    g_free(request->options.wrappers);
}

/* Selects the process's latest image, for g_free(). */
static bool *select_pid(const struct profile *profile, uint32_t pid)
{
    bool *selected = g_new0(bool, profile->processes->len);
    struct process_id id = {profile->processes->len - 1};
    while (id.index && profile_process(profile, id)->pid != pid)
        id.index--;
    selected[id.index] = true;
    return selected;
}

static bool load_target(const struct request *request, struct profile *profile, bool **processes,
                        struct error *error)
{
    uint32_t pid = 0;
    if (!running_parse_pid(request->target, &pid))
        return load_recording(profile, request->target, &request->symbols, error) &&
               process_choice_apply(&request->processes, profile, processes, error);
    if (request->processes.pids || request->processes.names)
        return error_set(error, "--pid and --process choose from a recording, not from a pid");
    CLEANUP(running_deinit) struct running running = {0};
    if (!running_init(&running, pid, error) || !live_scan(&running, &request->symbols, error) ||
        !load_recording(profile, running.folder, &request->symbols, error))
        return false;
    *processes = profile->processes->len > 2 ? select_pid(profile, running.inner_pid) : NULL;
    return true;
}

static bool explain_absence(const struct selection *selection, const char *target,
                            struct error *error)
{
    for (uint32_t i = 1; i < selection->profile->notes->len; i++) {
        const struct note *note = &g_array_index(selection->profile->notes, struct note, i);
        if (selection_has_process(selection, note->process) &&
            g_str_has_prefix(note->text, LEAKS_FAILURE_NOTE))
            return error_set(error, "%s: %s", target, note->text);
    }
    return error_set(error,
                     "%s: there is no leak scan, so what leaked is not known. Record with --leaks "
                     "and let the program exit, or use heapledger leaks PID while it runs",
                     target);
}

static bool show_leaks(const struct request *request, struct error *error)
{
    if (!request->target)
        return error_set(error,
                         "leaks needs a recording or a pid, as in: heapledger leaks app.heap");
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    g_autofree bool *processes = NULL;
    if (!load_target(request, &profile, &processes, error))
        return false;
    suppressions_apply(&request->suppressions.chosen, &profile);
    struct report_options options = request->options;
    options.selection = (struct selection){.profile = &profile, .processes = processes};
    options.metric = METRIC_LEAKED;
    if (leaks_total(&options.selection).coverage == COVERAGE_NONE)
        return explain_absence(&options.selection, request->target, error);
    (request->format == FORMAT_JSON ? report_json : report_leaks)(&options, stdout);
    return output_finish(stdout, "standard output", error);
}

int command_leaks(int argc, char **argv, struct error *error)
{
    CLEANUP(request_deinit) struct request request = {.suppressions.error = error, .error = error};
    return arguments_parse(&leaks_argp, argc, argv, 0, &request, error) &&
                   show_leaks(&request, error)
               ? 0
               : STATUS_ERROR;
}

/* heapledger leaks: blocks that nothing points to, and who holds the rest. */
#include "profile/leaks.h"
#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/query.h"
#include "formats/folder/spool.h"
#include "ledger/layout.h"
#include "supervisor/attach/live_scan.h"

enum format { FORMAT_TEXT, FORMAT_JSON };

static const char *const format_names[] = {"text", "json", NULL};

static void add_options(struct query *query)
{
    const struct option_row rows[] = {
        {.help = "What to list:"},
        QUERY_BY_OPTION(query, "stack, function, line, file, module, thread, process or type"),
        QUERY_LIST_OPTIONS(query),
        {"pid", "PID", "Only this process of the recording (repeatable)",
         .list = &query->processes.pids},
        QUERY_PROCESS_OPTION(query),
        {.help = "Output:"},
        {"format", "F", "text or json (default: by FILE's ending, or text)",
         .choice = &query->output.format, format_names},
        QUERY_OUTPUT_OPTION(query),
        QUERY_COLOR_OPTION(query),
        {0},
    };
    arguments_add(&query->arguments, rows);
    time_options_add(&query->arguments, "The stretch in which to look for growth:", &query->times);
    suppression_options_add(&query->arguments, "Suppressions:", &query->suppressions);
}

static const struct usage usage = {
    .operands = "REC\nPID",
    .doc = "Show the blocks that nothing points to, and who holds the rest. REC was recorded with "
           "--leaks. PID is a process that is being recorded: it is held still for the scan, and "
           "then goes on.\v"
           "Examples:\n"
           "  heapledger run --leaks -o app.heap ./app && heapledger leaks app.heap\n"
           "  heapledger leaks \"$(pidof server)\"\n"
           "  heapledger leaks app.heap --suppressions lsan.supp",
};

/* Selects the process's latest image, for g_free(). */
static bool *select_pid(const struct profile *profile, const struct running *running)
{
    uint32_t still_running = 0, since_ended = 0;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        still_running = process->local_pid == running->pid ? id.index : still_running;
        since_ended = process->pid == running->inner_pid ? id.index : since_ended;
    }
    bool *selected = g_new0(bool, profile->processes->len);
    selected[still_running ? still_running : since_ended] = true;
    return selected;
}

/* A process that ends right after its scan has its folder sealed into a file. */
static bool load_scanned(struct loaded *loaded, const struct query *query, const char *folder,
                         struct error *error)
{
    if (loaded_init(loaded, query, folder))
        return true;
    g_autofree char *sealed = spool_sealed_path(folder);
    g_autofree char *ledger = g_build_filename(folder, LEDGER_FILE_NAME, NULL);
    if (!sealed || g_file_test(ledger, G_FILE_TEST_EXISTS) ||
        !g_file_test(sealed, G_FILE_TEST_IS_REGULAR))
        return false;
    loaded_deinit(loaded);
    *loaded = (struct loaded){0};
    *error = (struct error){{0}};
    return loaded_init(loaded, query, sealed);
}

/* heapledger's own pid stands for a whole run in other commands. */
static void note_unscanned(struct profile *profile, const bool *selected)
{
    uint32_t count = 0;
    const struct process *newest = NULL;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        if (selected[id.index] || profile_process(profile, id)->ending != ENDING_RUNNING)
            continue;
        newest = profile_process(profile, id);
        count++;
    }
    if (!newest)
        return;
    g_autofree char *name = process_name(newest);
    profile_note(profile, (struct process_id){0}, false,
                 "Only the first process was scanned, and not %s%s%s (pid %u). Give leaks the pid "
                 "of the one that you mean.",
                 count > 1 ? units_count_of(count, "other").text : "", count > 1 ? " such as " : "",
                 name, newest->local_pid ? newest->local_pid : newest->pid);
}

static bool load_target(struct loaded *loaded, const struct query *query, struct error *error)
{
    uint32_t pid = 0;
    if (!running_parse_pid(query->recordings[0], &pid))
        return loaded_init(loaded, query, query->recordings[0]);
    if (query->processes.pids || query->processes.names) {
        error_set(error, "--pid and --process choose from a recording, not from a pid");
        return false;
    }
    CLEANUP(running_deinit) struct running running = {0};
    if (!live_scan_find(&running, pid, error))
        return false;
    struct query of_process = *query;
    of_process.times = (struct time_options){0}; /* A window copies the notes, so it comes last. */
    of_process.symbols = running_symbols(&running, query->symbols);
    if (!live_scan(&running, &of_process.symbols, error) ||
        !load_scanned(loaded, &of_process, running.folder, error))
        return false;
    if (loaded->profile.processes->len > 2)
        loaded->selection.processes = select_pid(&loaded->profile, &running);
    if (loaded->selection.processes && running.pid != pid)
        note_unscanned(&loaded->profile, loaded->selection.processes);
    return time_options_apply(&query->times, &loaded->selection, running.folder, error);
}

static bool explain_absence(const struct loaded *loaded, const char *target, struct error *error)
{
    for (uint32_t i = 1; i < loaded->profile.notes->len; i++) {
        const struct note *note = &g_array_index(loaded->profile.notes, struct note, i);
        if (selection_has_process(&loaded->selection, note->process) &&
            note->kind == NOTE_SCAN_FAILURE)
            return error_set(error, "%s: %s", target, note->text);
    }
    uint32_t pid = 0;
    if (running_parse_pid(target, &pid))
        return error_set(error, "process %u cannot be scanned: it ended during the scan", pid);
    return error_set(error,
                     "%s: there is no leak scan, so what leaked is not known. Record with --leaks "
                     "and let the program exit, or use heapledger leaks PID while it runs",
                     target);
}

static bool show_leaks(struct query *query, struct error *error)
{
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    if (!load_target(&loaded, query, error))
        return false;
    if (leaks_total(&loaded.selection).coverage == COVERAGE_NONE)
        return explain_absence(&loaded, query->recordings[0], error);
    query->options.selection = loaded.selection;
    query->options.metric = METRIC_LEAKED;
    FILE *out = destination_open(&query->output, error);
    if (!out)
        return false;
    (query->output.format == FORMAT_JSON ? report_json : report_leaks)(&query->options, out);
    return destination_close(&query->output, out, error);
}

int command_leaks(int argc, char **argv, struct error *error)
{
    static const struct query_command command = {&usage, format_names, 1,
                                                 "app.heap (or the pid of a recorded process)"};
    CLEANUP(query_deinit) struct query query = {.times.reach = WINDOW_TIMELINE};
    add_options(&query);
    bool done = query_parse(&query, &command, argc, argv, error) && show_leaks(&query, error);
    return done ? 0 : STATUS_ERROR;
}

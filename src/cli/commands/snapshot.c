/* heapledger snapshot: seal the present state of a recording in progress. */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/options/pid.h"
#include "cli/options/symbols.h"
#include "formats/heap/file.h"
#include "formats/input.h"
#include "report/text/summary.h"
#include "supervisor/attach/running.h"
#include "supervisor/resident/rss_schedule.h"
#include "supervisor/storage/output.h"

struct request {
    uint32_t pid;
    bool quiet;
    const char *output;
    struct symbolizer_options symbols;
};

static const struct usage usage = {
    .operands = "PID",
    .doc =
        "Save the present state of the recording that PID belongs to. The program is not stopped.\v"
        "Examples:\n"
        "  heapledger snapshot 4711 -o before.heap\n"
        "  heapledger snapshot 4711 -o after.heap\n"
        "  heapledger diff before.heap after.heap",
};

static bool save(const struct request *request, const struct running *running, struct error *error)
{
    g_autofree char *fresh_name = request->output ? NULL : running_snapshot_name(running->pid);
    CLEANUP(output_deinit) struct output output = {0};
    if (!output_init(&output, request->output, fresh_name, error))
        return false;
    const char *name = output.name;
    if (input_includes(running->folder, name))
        return error_set(error, "%s: is part of the recording itself; choose another name", name);
    rss_schedule_request(running->folder, running->ledger);
    struct symbolizer_options symbols = running_symbols(running, request->symbols);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (!load_recording(&profile, running->folder, &symbols, error) ||
        (output.path && !heap_file_write(&profile, output.path, error)))
        return false;
    if (!request->quiet)
        report_summary(&profile, output.path ? name : NULL, stderr);
    return true;
}

int command_snapshot(int argc, char **argv, struct error *error)
{
    struct request request = {0};
    const struct option_row rows[] = {
        {"output", "FILE", "Save to FILE (default: PROGRAM.PID.DATE-TIME.heap)", 'o',
         .text = &request.output},
        {"quiet", NULL, "Print no summary", 'q', .given = &request.quiet},
        {0},
    };
    struct arguments arguments = {0};
    arguments_add(&arguments, rows);
    symbol_options_add(&arguments, &request.symbols, true);
    CLEANUP(running_deinit) struct running running = {0};
    bool saved = pid_argument_parse(&arguments, &usage, argc, argv, &request.pid, error) &&
                 running_init(&running, request.pid, error) && save(&request, &running, error);
    symbol_options_deinit(&request.symbols);
    return saved ? 0 : STATUS_ERROR;
}

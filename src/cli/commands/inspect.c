/* heapledger inspect: the heap of a process or a core file that nobody recorded. */
#include "analysis/stacks/patterns.h"
#include "analysis/suppressions.h"
#include "base/cleanup.h"
#include "base/file_tests.h"
#include "cli/commands/commands.h"
#include "cli/options/symbols.h"
#include "formats/heap/file.h"
#include "report/text/summary.h"
#include "supervisor/attach/running.h"
#include "supervisor/inspect/inspection.h"
#include "supervisor/storage/output.h"

static const struct usage usage = {
    .operands = "PID\nCORE",
    .doc = "Say what fills the heap of a process that nobody recorded, who holds that, and what "
           "leaked. PID is held still while its memory is read, and then goes on. CORE is from the "
           "kernel or gcore. The process must use glibc's malloc.\v"
           "Examples:\n"
           "  heapledger inspect 4711 -o before.heap\n"
           "  heapledger inspect 4711 -o after.heap\n"
           "  heapledger diff before.heap after.heap\n"
           "  heapledger inspect core.4711 --exe ./server --sysroot ./image",
};

/* A file whose name is a number comes before the process of that id. */
static bool read_target(struct inspection_request *request, char **words, struct error *error)
{
    if (!words[0])
        return error_set(
            error, "inspect needs a process id or a core file, as in: heapledger inspect 4711");
    if (words[1])
        return error_set(error,
                         "inspect takes one process or core file, and '%s' is a second; name a "
                         "core's program with --exe",
                         words[1]);
    if (g_file_test(words[0], G_FILE_TEST_IS_REGULAR) ||
        !running_parse_pid(words[0], &request->pid))
        request->core = words[0];
    if (request->core && g_str_has_suffix(request->core, ".heap"))
        return error_set(error,
                         "%s: is not a core file; to read a recording, use heapledger report",
                         request->core);
    if (request->executable && !g_file_test(request->executable, G_FILE_TEST_IS_REGULAR))
        return error_set(error, "--exe %s: there is no such file", request->executable);
    const char *sysroot = request->symbols.sysroot;
    return !sysroot || g_file_test(sysroot, G_FILE_TEST_IS_DIR) ||
           error_set(error, "--sysroot %s: there is no such folder", sysroot);
}

static char *default_name(const struct inspection_request *request)
{
    if (!request->core)
        return running_snapshot_name(request->pid);
    g_autofree char *name = g_path_get_basename(request->core);
    return g_strconcat(name, ".heap", NULL);
}

static bool inspect(const struct inspection_request *request, const char *chosen, bool quiet,
                    struct error *error)
{
    g_autofree char *fresh_name = chosen ? NULL : default_name(request);
    const char *inputs[] = {request->core, request->executable};
    for (size_t i = 0; chosen && i < G_N_ELEMENTS(inputs); i++)
        if (inputs[i] && is_same_file(inputs[i], chosen))
            return error_set(error, "%s: is to be read; choose another -o", chosen);
    CLEANUP(output_deinit) struct output output = {0};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (!output_init(&output, chosen, fresh_name, error) ||
        !inspection_take(request, &profile, error) ||
        (output.path && !heap_file_write(&profile, output.path, error)))
        return false;
    suppressions_apply(&(struct suppressions){0}, &profile);
    if (!quiet)
        report_summary(&profile, output.path ? output.name : NULL, stdout);
    return output_finish(stdout, "standard output", error);
}

int command_inspect(int argc, char **argv, struct error *error)
{
    struct inspection_request request = {0};
    const char *output = NULL;
    bool quiet = false;
    const struct option_row rows[] = {
        {"output", "FILE", "Save to FILE (default: PROGRAM.PID.DATE-TIME.heap, or CORE.heap)", 'o',
         .text = &output},
        {"quiet", NULL, "Print no summary", 'q', .given = &quiet},
        {0},
    };
    struct arguments arguments = {0};
    arguments_add(&arguments, rows);
    symbol_options_add(&arguments, &request.symbols, false);
    arguments_add(
        &arguments,
        (struct option_row[]){
            {"exe", "FILE", "The program that the process ran", .text = &request.executable}, {0}});
    bool done = arguments_parse(&arguments, &usage, argc, argv, error) &&
                read_target(&request, arguments.operands, error) &&
                inspect(&request, output, quiet, error);
    symbol_options_deinit(&request.symbols);
    return done ? 0 : STATUS_ERROR;
}

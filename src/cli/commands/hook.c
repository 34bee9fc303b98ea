/* heapledger hook: record a program that something else starts. */
#include "process/launch/hook.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "supervisor/run/preload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    const char *folder;
    bool logs;
    char **words; /* The verb, then the programs. */
};

static const struct usage usage = {
    .operands = "install|uninstall PROGRAM...",
    .doc = "Record a program whenever it is started, by whatever. PROGRAM is renamed to PROGRAM_ "
           "and a wrapper takes its place. Each start leaves DIR/PROGRAM.PID.XXXXXX.heap.d.\v"
           "Exit status: 1 if a file cannot be changed, 2 for no such program, 3 for bad usage, 4 "
           "if it is hooked already or not hooked, 5 for no library, 7 for an unknown verb.\n"
           "\n"
           "Examples:\n"
           "  heapledger hook install /usr/lib/app/worker\n"
           "  heapledger report /tmp/worker.4711.k3TzQa.heap.d\n"
           "  heapledger hook uninstall /usr/lib/app/worker",
};

static char *find_library(const char *name, struct error *error)
{
    g_autofree char *library = preload_find_library(name, error);
    if (!library || !strpbrk(library, " :$"))
        return g_steal_pointer(&library);
    error_set(error, "%s: LD_PRELOAD cannot hold this path; install elsewhere", library);
    return NULL;
}

/* All have passed their checks, so this one was named twice. */
static bool is_done(const char *path, bool installing)
{
    return hook_check(path, installing, &(struct error){{0}}) == HOOK_WRONG_STATE;
}

static enum hook_status install(const struct request *request, struct error *error)
{
    g_autofree char *library =
        find_library(request->logs ? "libmtrace.so" : "libheapledger.so", error);
    if (!library)
        return HOOK_NO_LIBRARY;
    g_autofree char *folder = realpath(request->folder, NULL);
    if (!folder || !g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        error_set(error, "--dir %s: no such folder", request->folder);
        return HOOK_USAGE;
    }
    for (char **path = request->words + 1; *path; path++) {
        if (is_done(*path, true))
            continue;
        if (!hook_install(&(struct hook){library, folder, request->logs}, *path, error))
            return HOOK_FAILED;
        g_autofree char *line = g_strdup_printf("Hooked %s; it records into %s", *path, folder);
        g_autofree char *safe = text_safe(line);
        puts(safe);
    }
    return HOOK_DONE;
}

static enum hook_status uninstall(char **paths, struct error *error)
{
    for (; *paths; paths++)
        if (!is_done(*paths, false) && !hook_uninstall(*paths, error))
            return HOOK_FAILED;
    return HOOK_DONE;
}

int command_hook(int argc, char **argv, struct error *error)
{
    struct request request = {.folder = "/tmp"};
    const struct option_row rows[] = {
        {"dir", "DIR", "Keep the recordings in DIR (default: /tmp)", .text = &request.folder},
        {"libmtrace", NULL, "Write libmtrace's logs, as install_hook.sh does",
         .given = &request.logs},
        {0},
    };
    struct arguments arguments = {0};
    arguments_add(&arguments, rows);
    if (!arguments_parse(&arguments, &usage, argc, argv, error))
        return HOOK_USAGE;
    request.words = arguments.operands;
    if (!request.words[0] || !request.words[1]) {
        error_set(error, "hook needs a verb and a program, as in: heapledger hook install ./app");
        return HOOK_USAGE;
    }
    int verb = arguments_choose("hook", request.words[0],
                                (const char *[]){"install", "uninstall", NULL}, error);
    if (verb < 0)
        return HOOK_UNKNOWN_VERB;
    /* A mistake in any name changes nothing. */
    for (char **path = request.words + 1; *path; path++) {
        enum hook_status status = hook_check(*path, verb == 0, error);
        if (status)
            return (int)status;
    }
    return (int)(verb == 0 ? install(&request, error) : uninstall(request.words + 1, error));
}

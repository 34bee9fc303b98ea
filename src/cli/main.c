/* Picks the command, and prints its error. */
#include "base/out_of_memory.h"
#include "base/spelling.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "formats/input.h"
#include "process/launch/hook.h"
#include "supervisor/run/wait_only.h"

#include <glib.h>
#include <string.h>

struct command {
    const char *name;
    int (*function)(int argc, char **argv, struct error *error);
    const char *purpose;
};

static const struct command commands[] = {
    {"run", command_run, "Record a program and its descendants, and print a summary"},
    {"report", command_report, "Say where the memory went in a recording"},
    {"diff", command_diff, "Say what changed between two recordings"},
    {"check", command_check, "Hold a recording to budgets, for CI"},
    {"leaks", command_leaks, "Show what leaked, and who holds the rest"},
    {"events", command_events, "List every call in order, from run --events or a log"},
    {"attach", command_attach, "Record a process that is already running"},
    {"detach", command_detach, "Remove the hooks that a killed attach left behind"},
    {"inspect", command_inspect, "Say what fills a process or a core file that nobody recorded"},
    {"top", command_top, "Watch a recording on the terminal, as it is made or afterwards"},
    {"snapshot", command_snapshot, "Save the present state of a recording in progress"},
    {"start", command_start, "Resume a paused recording"},
    {"stop", command_stop, "Pause a recording, and let the program run on"},
    {"hook", command_hook, "Record a program that something else starts"},
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}

static void print_help(FILE *out)
{
    fputs("Usage: heapledger [OPTION...] PROGRAM [ARGUMENT...]\n"
          "  or:  heapledger COMMAND [OPTION...] [ARGUMENT...]\n"
          "An exact, fast heap profiler and leak finder for native and Python programs.\n"
          "The first form is short for `heapledger run`.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s  %s\n", commands[i].name, commands[i].purpose);
    fputs("\n"
          "Examples:\n"
          "  heapledger ./app input.txt                        record, and print a summary\n"
          "  heapledger --leaks -o app.heap ./app              also scan for leaks\n"
          "  heapledger report app.heap                        an overview\n"
          "  heapledger report app.heap --open                 the same in a browser\n"
          "  heapledger leaks app.heap                         it leaks\n"
          "  heapledger report app.heap --growth               it grows\n"
          "  heapledger report app.heap --metric peak          it was killed\n"
          "  heapledger report app.heap --metric allocations   it is slow\n"
          "  heapledger report app.heap --rss                  resident memory is too high\n"
          "  heapledger inspect 4711                           it is already large\n"
          "  heapledger check app.heap --max-peak 200M         keep it from coming back\n"
          "\n"
          "`heapledger COMMAND --help` lists a command's options, and\n"
          "`heapledger --version` prints the version.\n",
          out);
}

/* A program of that name comes first. */
static const struct command *find_mistyped_command(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strchr(word, '/') || !spelling_is_near(word, commands[i].name))
            continue;
        g_autofree char *program = g_find_program_in_path(word);
        return program ? NULL : &commands[i];
    }
    return NULL;
}

static int run_shorthand(int argc, char **argv, struct error *error)
{
    const struct command *meant = find_mistyped_command(argv[1]);
    if (meant) {
        error_set(error, "%s: no such command or program; did you mean `heapledger %s`?", argv[1],
                  meant->name);
        return STATUS_NOT_FOUND;
    }
    if (g_str_has_suffix(argv[1], ".heap") && !g_file_test(argv[1], G_FILE_TEST_IS_EXECUTABLE)) {
        error_set(error, "%s: is not a program; to read a recording, use heapledger report",
                  argv[1]);
        return STATUS_ERROR;
    }
    if (input_is_core(argv[1])) {
        error_set(error, "%s: is a core file, not a program; use heapledger inspect", argv[1]);
        return STATUS_ERROR;
    }
    static char name[] = "run";
    g_autofree char **arguments = g_new(char *, argc + 1);
    memcpy(arguments, argv, (argc + 1) * sizeof *argv);
    arguments[0] = name;
    return command_run(argc, arguments, error);
}

static int show_help(char *topic, struct error *error)
{
    static char option[] = "--help";
    const struct command *command = topic ? find_command(topic) : NULL;
    if (command)
        return command->function(2, (char *[]){topic, option, NULL}, error);
    print_help(stdout);
    return output_finish(stdout, "standard output", error) ? 0 : STATUS_ERROR;
}

static int dispatch(int argc, char **argv, struct error *error)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_ERROR;
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        return show_help(argv[2], error);
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("heapledger " HEAPLEDGER_VERSION);
        return output_finish(stdout, "standard output", error) ? 0 : STATUS_ERROR;
    }
    if (strcmp(word, WAIT_ONLY_OPTION) == 0 && wait_only_run(argc - 2, argv + 2))
        return STATUS_RUN_FAILED;
    const struct command *command = find_command(word);
    return command ? command->function(argc - 1, argv + 1, error)
                   : run_shorthand(argc, argv, error);
}

static int failure_status(const char *word)
{
    const struct command *command = word ? find_command(word) : NULL;
    if (!command || command->function == command_run)
        return STATUS_RUN_FAILED;
    return command->function == command_hook ? HOOK_FAILED : STATUS_ERROR;
}

int main(int argc, char **argv)
{
    out_of_memory_init("heapledger", failure_status(argc > 1 ? argv[1] : NULL));
    struct error error = {{0}};
    int status = dispatch(argc, argv, &error);
    error_print(&error, "heapledger");
    out_of_memory_deinit();
    return status;
}

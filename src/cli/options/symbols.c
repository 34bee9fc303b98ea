#include "cli/options/symbols.h"

#include "cli/options/arguments.h"

#include <unistd.h>

enum { OPTION_DEBUG_DIR = 0x1000, OPTION_SYSROOT, OPTION_EXE };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct symbolizer_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        options->show_progress = isatty(STDERR_FILENO);
        return 0;
    case OPTION_DEBUG_DIR:
        options->debug_dirs = option_list_append(options->debug_dirs, argument);
        return 0;
    case OPTION_SYSROOT:
        options->sysroot = argument;
        return 0;
    case OPTION_EXE:
        options->executables = option_list_append(options->executables, argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option option_table[] = {
    {"exe", OPTION_EXE, "FILE", 0, "The program, or a library, that a log is of (repeatable)", 0},
    {"debug-dir", OPTION_DEBUG_DIR, "DIR", 0, "Also look for debug files in DIR (repeatable)", 0},
    {"sysroot", OPTION_SYSROOT, "DIR", 0, "Look for the program and its libraries under DIR", 0},
    {0},
};

const struct argp symbol_options_argp = {.options = option_table, .parser = parse_option};
const struct argp recording_symbol_options_argp = {.options = option_table + 1,
                                                   .parser = parse_option};

void symbol_options_set_pids(struct symbolizer_options *options, char *const *pids)
{
    guint64 pid = 0;
    if (pids && g_ascii_string_to_unsigned(pids[0], 10, 1, UINT32_MAX, &pid, NULL))
        options->live_pid = (uint32_t)pid;
}

void symbol_options_deinit(struct symbolizer_options *options)
{
    g_clear_pointer(&options->debug_dirs, g_free);
    g_clear_pointer(&options->executables, g_free);
}

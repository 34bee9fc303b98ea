#include "cli/symbol_options.h"

#include <unistd.h>

enum { OPTION_DEBUG_DIR = 0x1000, OPTION_SYSROOT };

char **option_list_append(char **list, char *word)
{
    size_t count = list ? g_strv_length(list) : 0;
    list = g_renew(char *, list, count + 2);
    list[count] = word;
    list[count + 1] = NULL;
    return list;
}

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
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option option_table[] = {
    {"debug-dir", OPTION_DEBUG_DIR, "DIR", 0, "Also look for debug files in DIR (repeatable)", 0},
    {"sysroot", OPTION_SYSROOT, "DIR", 0, "Look for the program and its libraries under DIR", 0},
    {0},
};

const struct argp symbol_options_argp = {.options = option_table, .parser = parse_option};

void symbol_options_deinit(struct symbolizer_options *options)
{
    g_clear_pointer(&options->debug_dirs, g_free);
}

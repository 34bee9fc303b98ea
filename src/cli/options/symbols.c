#include "cli/options/symbols.h"

#include <unistd.h>

void symbol_options_add(struct arguments *arguments, struct symbolizer_options *options,
                        bool reads_logs)
{
    const struct option_row exe = {"exe", "FILE",
                                   "The program, or a library, that a log is of (repeatable)",
                                   .list = &options->executables};
    const struct option_row rows[] = {
        {.help = "Symbols:"},
        {"debug-dir", "DIR", "Also look for debug files in DIR (repeatable)",
         .list = &options->debug_dirs},
        {"sysroot", "DIR", "Look for the program and its libraries under DIR",
         .text = &options->sysroot},
        reads_logs ? exe : (struct option_row){0},
        {0},
    };
    arguments_add(arguments, rows);
    options->show_progress = isatty(STDERR_FILENO);
}

void symbol_options_deinit(struct symbolizer_options *options)
{
    g_clear_pointer(&options->debug_dirs, g_free);
    g_clear_pointer(&options->executables, g_free);
}

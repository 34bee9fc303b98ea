#include "cli/options/suppressions.h"

static bool read_file(G_GNUC_UNUSED const char *option, const char *path, void *chosen,
                      struct error *error)
{
    return suppressions_read(chosen, path, error);
}

void suppression_options_add(struct arguments *arguments, const char *heading,
                             struct suppressions *chosen)
{
    const struct option_row rows[] = {
        {.help = heading},
        {"suppressions", "FILE",
         "Hide the leaks that FILE names, in LeakSanitizer's format (repeatable)",
         .read = read_file, chosen},
        {"no-default-suppressions", NULL, "Also show what the C and C++ runtimes leak",
         .given = &chosen->no_built_in},
        {0},
    };
    arguments_add(arguments, rows);
}

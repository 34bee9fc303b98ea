#include "cli/options/suppressions.h"

enum { OPTION_SUPPRESSIONS = 0x5000, OPTION_NO_BUILT_IN };

static const struct argp_option option_table[] = {
    {"suppressions", OPTION_SUPPRESSIONS, "FILE", 0,
     "Hide the leaks that FILE names, in LeakSanitizer's format (repeatable)", 0},
    {"no-default-suppressions", OPTION_NO_BUILT_IN, NULL, 0,
     "Also show what the C and C++ runtimes leak", 0},
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct suppression_options *options = state->input;
    if (key == OPTION_SUPPRESSIONS)
        return suppressions_read(&options->chosen, word, options->error) ? 0 : EINVAL;
    if (key != OPTION_NO_BUILT_IN)
        return ARGP_ERR_UNKNOWN;
    options->chosen.no_built_in = true;
    return 0;
}

const struct argp suppression_options_argp = {.options = option_table, .parser = parse_option};

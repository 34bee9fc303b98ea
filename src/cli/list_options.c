#include "cli/list_options.h"

#include "cli/arguments.h"

enum { OPTION_TOP = 0x7100, OPTION_DEPTH, OPTION_FULL, OPTION_WRAPPER, OPTION_COLOR };

static const struct argp_option option_table[] = {
    {"top", OPTION_TOP, "N", 0, "List N entries, or 'all'", 0},
    {"depth", OPTION_DEPTH, "N", 0, "Follow N callers, or 'all'", 0},
    {"full", OPTION_FULL, NULL, 0, "Keep every frame and whole names", 0},
    {"wrapper", OPTION_WRAPPER, "PATTERN", 0, "As for heapledger report", 0},
    {"color", OPTION_COLOR, "WHEN", OPTION_ARG_OPTIONAL, "auto (default), always or never", 0},
    {0},
};

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    static const char *const colors[] = {"auto", "always", "never", NULL};
    struct list_options *list = state->input;
    switch (key) {
    case OPTION_TOP:
        return arguments_limit("--top", word, &list->report.top, list->error) ? 0 : EINVAL;
    case OPTION_DEPTH:
        return arguments_limit("--depth", word, &list->report.depth, list->error) ? 0 : EINVAL;
    case OPTION_WRAPPER:
        return arguments_pattern("--wrapper", word, &list->report.wrappers, list->error) ? 0
                                                                                         : EINVAL;
    case OPTION_FULL:
        list->report.full = true;
        return 0;
    case OPTION_COLOR: {
        int choice = word ? arguments_choose("--color", word, colors, list->error) : COLOR_ALWAYS;
        list->report.color = choice;
        return choice >= 0 ? 0 : EINVAL;
    }
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp list_options_argp = {.options = option_table, .parser = parse_option};

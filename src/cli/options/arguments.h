/* Parses a command's arguments with argp, so that a mistake is one line in `error`. */
#ifndef CLI_OPTIONS_ARGUMENTS_H
#define CLI_OPTIONS_ARGUMENTS_H

#include "base/error.h"

#include <argp.h>

/* argv[0] is the command's name. --help prints the help and exits. A parser that refuses a value
 * fills in `error`, which it reaches through `input`, and returns EINVAL. */
bool arguments_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input,
                     struct error *error);

static inline error_t refuse_unless(bool accepted)
{
    return accepted ? 0 : EINVAL;
}

/* Finds `word`, in any case, among `choices` (NULL-terminated). Returns its index, or -1. */
int arguments_choose(const char *option, const char *word, const char *const *choices,
                     struct error *error);

/* A number from one up, or SIZE_MAX for "all". */
bool arguments_limit(const char *option, const char *word, size_t *limit, struct error *error);

/* Adds `word`, without copying it, to a NULL-terminated list (or NULL). g_free() the list. */
char **option_list_append(char **list, char *word);

/* Adds `word` as option_list_append() does, and refuses an empty one. */
bool arguments_pattern(const char *option, char *word, char ***patterns, struct error *error);

/* Ends the output of a command, and closes it unless it is standard output. A reader that has gone
 * away is no error. */
bool output_finish(FILE *out, const char *name, struct error *error);

#endif

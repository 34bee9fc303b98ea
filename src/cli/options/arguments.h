/* Parses a command's arguments with argp, so that a mistake is one line in `error`. */
#ifndef CLI_OPTIONS_ARGUMENTS_H
#define CLI_OPTIONS_ARGUMENTS_H

#include "base/error.h"

#include <argp.h>
#include <stdint.h>

typedef bool number_reader(const char *option, const char *word, uint64_t *number,
                           struct error *error);

/* An option and where its value goes. Without a name it is a heading, or with no help the end. */
struct option_row {
    const char *name, *value, *help;
    char letter;
    bool *given;
    const char **text;
    char ***list;     /* Grows, NULL-terminated, by words of argv. g_free() the list. */
    char ***patterns; /* Likewise, but an empty word is refused. */
    double *percent;
    uint64_t *number;
    number_reader *read_number;
    int *choice; /* The word's index among `choices`, */
    const char *const *choices;
    int implied; /* or this, unless it is zero, if no word is given. */
    bool (*read)(const char *option, const char *word, void *data, struct error *error);
    void *data;
};

enum { MOST_OPTION_ROWS = 48 };

/* A command's options, in the order of their headings in its help. It starts as zeros. */
struct arguments {
    struct option_row rows[MOST_OPTION_ROWS];
    struct argp_option table[MOST_OPTION_ROWS + 1];
    int row_count;
    char **operands; /* Once parsed: the rest of argv. */
    const char *offender;
    struct error *error;
};

struct usage {
    const char *operands, *doc;
    bool options_come_first;
};

void arguments_add(struct arguments *arguments, const struct option_row *rows);

/* argv[0] is the command's name. --help prints the help and exits. */
bool arguments_parse(struct arguments *arguments, const struct usage *usage, int argc, char **argv,
                     struct error *error);

/* An argp parser for `table`, whose input is the struct arguments. */
error_t arguments_parse_option(int key, char *word, struct argp_state *state);

/* Finds `word`, in any case, among `choices` (NULL-terminated). Returns its index, or -1. */
int arguments_choose(const char *option, const char *word, const char *const *choices,
                     struct error *error);

/* A number from one up, or SIZE_MAX for "all". */
number_reader arguments_limit;

/* Ends the output of a command, and closes it unless it is standard output. A reader that has gone
 * away is no error. */
bool output_finish(FILE *out, const char *name, struct error *error);

#endif

#include "cli/options/arguments.h"

#include "base/quantity.h"
#include "base/spelling.h"
#include "cli/commands/commands.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_UNLETTERED_KEY = 256 };

void arguments_add(struct arguments *arguments, const struct option_row *rows)
{
    for (const struct option_row *row = rows; row->help; row++) {
        int index = arguments->row_count++;
        g_assert(index < MOST_OPTION_ROWS);
        int key = row->name ? row->letter ?: FIRST_UNLETTERED_KEY + index : 0;
        int flags = row->value && row->implied ? OPTION_ARG_OPTIONAL : 0;
        arguments->rows[index] = *row;
        arguments->table[index] =
            (struct argp_option){row->name, key, row->value, flags, .doc = row->help};
    }
}

static void append(char ***list, char *word)
{
    size_t count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = word;
    (*list)[count + 1] = NULL;
}

static bool store(const struct option_row *row, char *word, struct error *error)
{
    g_autofree char *option = g_strconcat("--", row->name, NULL);
    if (row->given)
        *row->given = true;
    if (row->text)
        *row->text = word;
    if (row->list || row->patterns)
        append(row->list ?: row->patterns, word);
    if (row->patterns && !*word)
        return error_set(error, "%s: the pattern is empty", option);
    if (row->percent)
        return quantity_percent(option, word, row->percent, error);
    if (row->number)
        return row->read_number(option, word, row->number, error);
    if (row->choice) {
        *row->choice = word ? arguments_choose(option, word, row->choices, error) : row->implied;
        return *row->choice >= 0;
    }
    return !row->read || row->read(option, word, row->data, error);
}

error_t arguments_parse_option(int key, char *word, struct argp_state *state)
{
    const struct arguments *arguments = state->input;
    for (int i = 0; key != ARGP_KEY_ARG && i < arguments->row_count; i++) {
        const struct option_row *row = &arguments->rows[i];
        if (arguments->table[i].key != key)
            continue;
        /* getopt gives an optional value only after an equals sign, but people type both forms. */
        if (!word && row->choices && state->next < state->argc &&
            g_strv_contains(row->choices, state->argv[state->next]))
            word = state->argv[state->next++];
        return store(row, word, arguments->error) ? 0 : EINVAL;
    }
    return ARGP_ERR_UNKNOWN;
}

static void print_help(const struct argp_state *state)
{
    g_autofree char *name = g_strconcat("heapledger ", state->argv[0], NULL);
    g_setenv("ARGP_HELP_FMT", "no-dup-args-note", FALSE);
    argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK, name);
}

static error_t parse_key(int key, char *word, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_ARGS:
        arguments->operands = state->argv + state->next;
        return 0;
    case 'h':
        print_help(state);
        exit(fflush(stdout) == 0 ? 0 : STATUS_ERROR);
    case ARGP_KEY_ERROR: {
        /* Within a cluster of short options, argp has not moved on yet. */
        const char *last = state->argv[MAX(state->next, 1) - 1];
        arguments->offender =
            last[0] == '-' || state->next >= state->argc ? last : state->argv[state->next];
        return 0;
    }
    default:
        return arguments_parse_option(key, word, state);
    }
}

static bool is_named(const char *typed, const struct option_row *row)
{
    return g_str_has_prefix(typed, "--") ? strcmp(typed + 2, row->name) == 0
                                         : strlen(typed) == 2 && typed[1] == row->letter;
}

static bool explain_refusal(const struct arguments *arguments, const char *command)
{
    const char *word = arguments->offender, *meant = NULL;
    struct error *error = arguments->error;
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    for (int i = 0; i < arguments->row_count; i++) {
        const struct option_row *row = &arguments->rows[i];
        if (row->name && is_named(typed, row))
            return error_set(error, "%s %s value; see heapledger %s --help", typed,
                             row->value ? "needs a" : "takes no", command);
        if (row->name && !meant && spelling_is_near(typed + strspn(typed, "-"), row->name))
            meant = row->name;
    }
    if (meant && strlen(typed) > 3)
        return error_set(error, "unknown option %s; did you mean --%s?", typed, meant);
    return error_set(error, "unknown option %s; see heapledger %s --help", word, command);
}

bool arguments_parse(struct arguments *arguments, const struct usage *usage, int argc, char **argv,
                     struct error *error)
{
    arguments_add(arguments,
                  (struct option_row[]){{"help", NULL, "Show this help", .letter = 'h'}, {0}});
    arguments->table[arguments->row_count - 1].group = -1;
    arguments->operands = argv + argc;
    arguments->offender = "";
    arguments->error = error;
    error->message[0] = '\0';
    const struct argp argp = {arguments->table, parse_key, usage->operands, .doc = usage->doc};
    unsigned flags = ARGP_NO_ERRS | ARGP_NO_HELP | (usage->options_come_first ? ARGP_IN_ORDER : 0);
    return argp_parse(&argp, argc, argv, flags, NULL, arguments) == 0 ||
           (!error->message[0] && explain_refusal(arguments, argv[0]));
}

int arguments_choose(const char *option, const char *word, const char *const *choices,
                     struct error *error)
{
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(word, choices[i]) == 0)
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    error_set(error, "%s: '%s' is not one of %s", option, word, list);
    return -1;
}

bool arguments_limit(const char *option, const char *word, uint64_t *limit, struct error *error)
{
    *limit = SIZE_MAX;
    return g_ascii_strcasecmp(word, "all") == 0 ||
           g_ascii_string_to_unsigned(word, 10, 1, SIZE_MAX, limit, NULL) ||
           error_set(error, "%s: '%s' is neither a number from 1 up nor 'all'", option, word);
}

bool output_finish(FILE *out, const char *name, struct error *error)
{
    bool written = fflush(out) == 0 && !ferror(out);
    int cause = errno;
    if (out != stdout && fclose(out) != 0 && written) {
        written = false;
        cause = errno;
    }
    return written || cause == EPIPE ||
           error_set(error, "%s: cannot write: %s", name, strerror(cause));
}

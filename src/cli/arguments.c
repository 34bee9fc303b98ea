#include "cli/arguments.h"

#include "cli/commands.h"
#include "cli/symbol_options.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

struct parse {
    void *input;
    const char *offender;
};

static void print_help(const struct argp_state *state)
{
    g_autofree char *name = g_strconcat("heapledger ", state->argv[0], NULL);
    argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK, name);
}

static error_t parse_common(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    struct parse *parse = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = parse->input;
        return 0;
    case 'h':
        print_help(state);
        exit(fflush(stdout) == 0 ? 0 : STATUS_ERROR);
    case ARGP_KEY_ERROR: {
        /* Within a cluster of short options, argp has not moved on yet. */
        const char *last = state->argv[MAX(state->next, 1) - 1];
        parse->offender =
            last[0] == '-' || state->next >= state->argc ? last : state->argv[state->next];
        return 0;
    }
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool takes_value(const struct argp *argp, const char *word)
{
    for (const struct argp_option *option = argp->options;
         option && (option->name || option->key || option->doc); option++) {
        bool is_long = g_str_has_prefix(word, "--") && g_strcmp0(word + 2, option->name) == 0;
        bool is_short = strlen(word) == 2 && word[1] == option->key;
        if (option->arg && (is_long || is_short))
            return true;
    }
    for (const struct argp_child *child = argp->children; child && child->argp; child++)
        if (takes_value(child->argp, word))
            return true;
    return false;
}

bool arguments_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input,
                     struct error *error)
{
    static const struct argp_option options[] = {{"help", 'h', NULL, 0, "Show this help", -1}, {0}};
    const struct argp_child children[] = {{.argp = argp}, {0}};
    const struct argp root = {.options = options, .parser = parse_common, .children = children};
    struct parse parse = {input, ""};
    error->message[0] = '\0';
    if (argp_parse(&root, argc, argv, flags | ARGP_NO_ERRS | ARGP_NO_HELP, NULL, &parse) == 0)
        return true;
    if (error->message[0])
        return false;
    if (takes_value(argp, parse.offender))
        return error_set(error, "%s needs a value; see heapledger %s --help", parse.offender,
                         argv[0]);
    return error_set(error, "unknown option %s; see heapledger %s --help", parse.offender, argv[0]);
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

bool arguments_limit(const char *option, const char *word, size_t *limit, struct error *error)
{
    uint64_t number = SIZE_MAX;
    if (g_ascii_strcasecmp(word, "all") != 0 &&
        !g_ascii_string_to_unsigned(word, 10, 1, SIZE_MAX, &number, NULL))
        return error_set(error, "%s: '%s' is neither a number from 1 up nor 'all'", option, word);
    *limit = number;
    return true;
}

bool arguments_pattern(const char *option, char *word, char ***patterns, struct error *error)
{
    *patterns = option_list_append(*patterns, word);
    return *word || error_set(error, "%s: the pattern is empty", option);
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

#include "cli/options/arguments.h"

#include "base/spelling.h"
#include "cli/commands/commands.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct parse {
    void *input;
    const char *offender;
};

static void print_help(const struct argp_state *state)
{
    g_autofree char *name = g_strconcat("heapledger ", state->argv[0], NULL);
    g_setenv("ARGP_HELP_FMT", "no-dup-args-note", FALSE);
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

typedef bool option_test(const char *typed, const struct argp_option *option);

static const struct argp_option *find_option(const struct argp *argp, const char *typed,
                                             option_test *test)
{
    for (const struct argp_option *option = argp->options;
         option && (option->name || option->key || option->doc); option++)
        if (option->name && test(typed, option))
            return option;
    const struct argp_option *found = NULL;
    for (const struct argp_child *child = argp->children; !found && child && child->argp; child++)
        found = find_option(child->argp, typed, test);
    return found;
}

static bool is_named(const char *typed, const struct argp_option *option)
{
    return g_str_has_prefix(typed, "--") ? strcmp(typed + 2, option->name) == 0
                                         : strlen(typed) == 2 && typed[1] == option->key;
}

static bool is_misspelt(const char *typed, const struct argp_option *option)
{
    return spelling_is_near(typed + strspn(typed, "-"), option->name) && strlen(typed) > 3;
}

static bool explain_refusal(const struct argp *argp, const char *command, const char *word,
                            struct error *error)
{
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const struct argp_option *option = find_option(argp, typed, is_named);
    if (option)
        return error_set(error, "%s %s value; see heapledger %s --help", typed,
                         option->arg ? "needs a" : "takes no", command);
    option = find_option(argp, typed, is_misspelt);
    if (option)
        return error_set(error, "unknown option %s; did you mean --%s?", typed, option->name);
    return error_set(error, "unknown option %s; see heapledger %s --help", word, command);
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
    return error->message[0] ? false : explain_refusal(&root, argv[0], parse.offender, error);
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

char **option_list_append(char **list, char *word)
{
    size_t count = list ? g_strv_length(list) : 0;
    list = g_renew(char *, list, count + 2);
    list[count] = word;
    list[count + 1] = NULL;
    return list;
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

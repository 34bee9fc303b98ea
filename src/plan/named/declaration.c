#include "plan/named/declaration.h"

#include "base/quantity.h"

#include <string.h>

#define EXAMPLE "'pool_get(size),pool_put(block)'"
#define SPACES " \t\r\n"

static const struct {
    const char *word;
    enum argument_role role;
} keywords[] = {
    {"pool", ARGUMENT_POOL},    {"block", ARGUMENT_BLOCK}, {"size", ARGUMENT_SIZE},
    {"count", ARGUMENT_COUNT},  {"_", ARGUMENT_OTHER},     {"float", ARGUMENT_FLOAT},
    {"double", ARGUMENT_FLOAT}, {"this", ARGUMENT_THIS},   {"self", ARGUMENT_THIS},
};

bool named_function_has(const struct named_function *function, enum argument_role role)
{
    for (uint32_t i = 0; i < function->argument_count; i++)
        if (function->arguments[i] == role)
            return true;
    return false;
}

bool named_function_allocates(const struct named_function *function)
{
    return function->fixed_size || named_function_has(function, ARGUMENT_SIZE);
}

static void allocator_destroy(void *data)
{
    struct named_allocator *allocator = data;
    for (uint32_t i = 0; i < allocator->function_count; i++)
        g_free(allocator->functions[i].name);
    g_free(allocator->name);
    g_free(allocator);
}

static char *stripped(const char *start, const char *end)
{
    return g_strstrip(g_strndup(start, end - start));
}

static bool add_argument(struct named_function *function, const char *word, struct error *error)
{
    size_t i = 0;
    while (i < G_N_ELEMENTS(keywords) && g_ascii_strcasecmp(word, keywords[i].word) != 0)
        i++;
    if (i == G_N_ELEMENTS(keywords))
        return error_set(error,
                         "--allocator: %s has an argument '%s'; each is size, count, block, pool, "
                         "this, float, or _ for any other",
                         function->name, word);
    enum argument_role role = keywords[i].role;
    if (role < ARGUMENT_OTHER && named_function_has(function, role))
        return error_set(error, "--allocator: %s has %s twice; write _ for the other",
                         function->name, word);
    if (role == ARGUMENT_THIS && function->argument_count)
        return error_set(error, "--allocator: in %s, %s must come first", function->name, word);
    if (function->argument_count == MOST_NAMED_ARGUMENTS)
        return error_set(error, "--allocator: %s has over %d arguments", function->name,
                         MOST_NAMED_ARGUMENTS);
    function->arguments[function->argument_count++] = role;
    return true;
}

static bool read_arguments(struct named_function *function, const char *list, struct error *error)
{
    if (g_ascii_strcasecmp(list, "void") == 0)
        return true;
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    for (char **word = words; *word; word++)
        if (!add_argument(function, g_strstrip(*word), error))
            return false;
    return true;
}

/* Where a name ends. Those of C++ and Rust may hold commas and parentheses of their own. */
static const char *end_of_name(const char *at)
{
    static const char anonymous[] = "(anonymous namespace)";
    for (int depth = 0; *at; at++) {
        if (g_str_has_prefix(at, anonymous))
            at += strlen(anonymous) - 1;
        else if (*at == '<' || *at == '>')
            depth += *at == '<' ? 1 : -1;
        else if (depth <= 0 && strchr("(,;", *at))
            break;
    }
    return at;
}

static bool read_fixed_size(struct named_function *function, const char **at, struct error *error)
{
    const char *start = *at + 1;
    *at = start + strcspn(start, ",;");
    g_autofree char *text = stripped(start, *at);
    if (!quantity_size("--allocator", text, &function->fixed_size, error))
        return false;
    if (!function->fixed_size)
        return error_set(error, "--allocator: the blocks of %s cannot have a size of 0",
                         function->name);
    return !named_function_has(function, ARGUMENT_SIZE) ||
           error_set(error, "--allocator: %s has both a size argument and a fixed size; choose one",
                     function->name);
}

static bool read_function(struct named_function *function, const char **at, struct error *error)
{
    static const char no_object[] = "static ";
    function->is_static = g_ascii_strncasecmp(*at, no_object, strlen(no_object)) == 0;
    const char *open = end_of_name(*at), *close = strchr(open, ')');
    function->name = stripped(*at + (function->is_static ? strlen(no_object) : 0), open);
    if (!*function->name)
        return error_set(error, "--allocator: a function's name is missing before '%s'", open);
    if (function->name[strcspn(function->name, "*<")] == '*')
        return error_set(error, "--allocator: write '%s' without its type, as in " EXAMPLE,
                         function->name);
    if (*open != '(' || !close)
        return error_set(error,
                         "--allocator: %s needs its arguments in parentheses, as in " EXAMPLE,
                         function->name);
    g_autofree char *list = stripped(open + 1, close);
    if (!read_arguments(function, list, error))
        return false;
    *at = close + 1 + strspn(close + 1, SPACES);
    if (**at == '=' && !read_fixed_size(function, at, error))
        return false;
    return !named_function_has(function, ARGUMENT_COUNT) || named_function_allocates(function) ||
           error_set(error,
                     "--allocator: %s has a count but no size; write %s(count,size), or "
                     "%s(count)=64 for a fixed one",
                     function->name, function->name, function->name);
}

static bool read_functions(struct named_allocator *allocator, const char *at, struct error *error)
{
    while (*(at += strspn(at, SPACES ",;"))) {
        if (allocator->function_count == MOST_NAMED_FUNCTIONS)
            return error_set(error, "--allocator: one allocator may have %d functions at most",
                             MOST_NAMED_FUNCTIONS);
        if (!read_function(&allocator->functions[allocator->function_count++], &at, error))
            return false;
    }
    return allocator->function_count ||
           error_set(error, "--allocator needs functions, as in " EXAMPLE);
}

static bool read_allocator(struct named_allocator *allocator, const char *text, struct error *error)
{
    const char *end = text + strcspn(text, ":=(<[");
    bool is_labelled = *end == '=' || (*end == ':' && end[1] != ':');
    if (!read_functions(allocator, is_labelled ? end + 1 : text, error))
        return false;
    const struct named_function *maker = allocator->functions;
    const struct named_function *last = maker + allocator->function_count - 1;
    while (maker != last && !named_function_allocates(maker))
        maker++;
    if (!named_function_allocates(maker))
        return error_set(error,
                         "--allocator: none of the functions in '%s' allocates; give one a size, "
                         "as in pool_get(size) or slab_get(pool)=64, and keep an allocator's "
                         "functions in one --allocator",
                         text);
    allocator->name = is_labelled ? stripped(text, end) : g_strdup(maker->name);
    if (!*allocator->name)
        return error_set(error, "--allocator: the pool's name is missing before '%s'", end);
    return true;
}

bool named_function_is_of_a_pool(const struct named_function *function)
{
    return named_function_has(function, ARGUMENT_POOL) ||
           named_function_has(function, ARGUMENT_THIS);
}

bool named_function_may_be_of_a_pool(const struct named_function *function)
{
    return named_function_is_of_a_pool(function) ||
           (!function->is_static && strstr(function->name, "::")) ||
           g_str_has_prefix(function->name, "_Z");
}

static bool check_resets(const struct named_allocator *allocator, struct error *error)
{
    const struct named_function *end = allocator->functions + allocator->function_count;
    for (const struct named_function *reset = allocator->functions; reset != end; reset++) {
        if (named_function_allocates(reset) || named_function_has(reset, ARGUMENT_BLOCK))
            continue;
        bool any_pool = false, any_possible = false;
        for (const struct named_function *maker = allocator->functions; maker != end; maker++) {
            any_pool |= named_function_allocates(maker) && named_function_is_of_a_pool(maker);
            any_possible |=
                named_function_allocates(maker) && named_function_may_be_of_a_pool(maker);
        }
        if (any_pool ? !named_function_may_be_of_a_pool(reset)
                     : named_function_is_of_a_pool(reset) && !any_possible)
            return error_set(error,
                             "--allocator: %s frees a whole pool, so either it and the functions "
                             "that allocate have a pool argument, or none has",
                             reset->name);
    }
    return true;
}

static bool check_repeats(const GPtrArray *allocators, struct error *error)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < allocators->len; i++) {
        const struct named_allocator *allocator = allocators->pdata[i];
        for (uint32_t k = 0; k < allocator->function_count; k++)
            if (!g_hash_table_add(functions, allocator->functions[k].name))
                return error_set(error, "--allocator: %s is named twice",
                                 allocator->functions[k].name);
    }
    return true;
}

bool named_allocators_add(GPtrArray **allocators, const char *text, struct error *error)
{
    if (!*allocators)
        *allocators = g_ptr_array_new_with_free_func(allocator_destroy);
    if ((*allocators)->len == MOST_NAMED_ALLOCATORS)
        return error_set(error, "--allocator may be given %d times at most", MOST_NAMED_ALLOCATORS);
    struct named_allocator *allocator = g_new0(struct named_allocator, 1);
    g_ptr_array_add(*allocators, allocator);
    if (read_allocator(allocator, text, error) && check_resets(allocator, error) &&
        check_repeats(*allocators, error))
        return true;
    g_ptr_array_remove(*allocators, allocator);
    return false;
}

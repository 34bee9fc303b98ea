#include "plan/named/names.h"

#include "symbols/demangle.h"

#include <string.h>

static char *without_noise(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    GString *plain = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (g_str_has_prefix(at, anonymous))
            at += strlen(anonymous) - 1;
        else if (g_str_has_prefix(at, "[abi:") && strchr(at, ']'))
            at = strchr(at, ']');
        else if (!g_ascii_isspace(*at))
            g_string_append_c(plain, *at);
    }
    return g_string_free(plain, FALSE);
}

/* Rust's "<Pool<T>>::get" is Pool::get too. */
static char *without_templates(const char *name)
{
    GString *bare = g_string_new(NULL);
    int depth = 0, kept = *name == '<';
    for (const char *at = name; *at; at++) {
        depth += *at == '<';
        if (depth <= kept && *at != '<' && *at != '>')
            g_string_append_c(bare, *at);
        depth -= *at == '>';
        kept = depth ? kept : 0;
    }
    return g_string_free(bare, FALSE);
}

/* Where a demangled name's parameters open, or NULL. */
static char *parameters_of(char *name)
{
    int depth = 0;
    for (char *at = strrchr(name, ')'); at && at != name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return at;
    }
    return NULL;
}

void typed_name_init(struct typed_name *name, const char *text)
{
    *name = (struct typed_name){text, without_noise(text), NULL};
    g_autofree char *bare = without_templates(name->plain);
    const char *scope = g_strrstr(bare, "::"), *last = scope ? scope + 2 : bare;
    name->stem = g_strdup(g_str_has_prefix(last, "operator") ? "" : last);
}

void typed_name_deinit(struct typed_name *name)
{
    g_free(name->plain);
    g_free(name->stem);
}

static bool is_or_ends(const char *whole, const char *typed)
{
    if (!g_str_has_suffix(whole, typed))
        return false;
    size_t before = strlen(whole) - strlen(typed);
    return !before || (strstr(typed, "::") && whole[before - 1] == ':');
}

bool typed_name_matches(const struct typed_name *name, const char *symbol)
{
    if (!strstr(symbol, name->stem))
        return false;
    size_t length = strlen(name->text);
    if (strncmp(symbol, name->text, length) == 0 && strchr(".@", symbol[length]))
        return true;
    if (!symbol_is_mangled(symbol))
        return false;
    g_autoptr(GString) demangled = g_string_new(NULL);
    symbol_demangle(symbol, demangled);
    g_autofree char *plain = without_noise(demangled->str);
    char *parameters = parameters_of(plain);
    if (parameters && !strstr(strrchr(plain, ')'), "::"))
        *parameters = '\0';
    g_autofree char *bare = without_templates(plain);
    return is_or_ends(plain, name->plain) || is_or_ends(bare, name->plain);
}

static unsigned count_parameters(const char *list)
{
    unsigned count = list[1] != ')';
    for (int depth = 0; *list; list++) {
        depth += (*list == '(' || *list == '<') - (*list == ')' || *list == '>');
        count += *list == ',' && depth == 1;
    }
    return count;
}

/* Rust's types begin with a capital, and its modules do not. */
static bool is_in_rust_type(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == '<' || (g_ascii_isupper(*at) && (at == name || at[-1] == ':')))
            return strstr(at, "::") != NULL;
    return false;
}

bool symbol_may_be_method(const char *symbol, unsigned argument_count)
{
    if (!g_str_has_prefix(symbol, "_ZN") && !g_str_has_prefix(symbol, "_R"))
        return false;
    g_autoptr(GString) demangled = g_string_new(NULL);
    symbol_demangle(symbol, demangled);
    g_autofree char *plain = without_noise(demangled->str);
    const char *parameters = parameters_of(plain);
    if (!parameters || strstr(strrchr(plain, ')'), "::"))
        return is_in_rust_type(plain);
    return g_strstr_len(plain, parameters - plain, "::") &&
           count_parameters(parameters) >= argument_count;
}

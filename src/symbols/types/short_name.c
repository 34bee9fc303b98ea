#include "symbols/types/short_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 4096 };

/* In this order, each where a word starts. */
static const char *const spellings[][2] = {
    {"std::__cxx11::", "std::"},
    {"std::__1::", "std::"},
    {"(anonymous namespace)::", ""},
    {"long long unsigned int", "unsigned long long"},
    {"long long int", "long long"},
    {"long unsigned int", "unsigned long"},
    {"short unsigned int", "unsigned short"},
    {"long int", "long"},
    {"short int", "short"},
};

static const char *const defaults[] = {
    "std::allocator<",
    "std::char_traits<",
    "std::less<",
    "std::hash<",
    "std::equal_to<",
    "std::default_delete<",
    "(__gnu_cxx::_Lock_policy)2",
    "__gnu_cxx::_S_atomic",
    "alloc::alloc::Global",
    "std::hash::random::RandomState",
    "std::collections::hash::map::RandomState",
};

static const char *const aliases[][2] = {
    {"std::basic_string<char>", "std::string"},
    {"std::basic_string<wchar_t>", "std::wstring"},
    {"std::basic_string_view<char>", "std::string_view"},
};

/* C++ has none of these. */
static const char *const rust_paths[] = {
    "alloc::",     "core::option::", "core::result::", "core::cell::", "std::collections::",
    "std::sync::", "std::path::"};

static bool is_word(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_';
}

static bool starts_with(const char *text, const char *start)
{
    size_t length = strlen(start);
    return strncmp(text, start, length) == 0 &&
           !(is_word(start[length - 1]) && is_word(text[length]));
}

/* The comma or bracket that ends the template argument at `text`. */
static const char *argument_end(const char *text)
{
    for (int depth = 0; *text; text++) {
        if (text[0] == '-' && text[1] == '>')
            text++;
        else if (strchr("<([{", *text))
            depth++;
        else if (strchr(">)]}", *text) ? depth-- == 0 : *text == ',' && !depth)
            break;
    }
    return text;
}

static bool starts_word(const GString *name, size_t at)
{
    return !at || (!is_word(name->str[at - 1]) && name->str[at - 1] != ':');
}

static void respell(GString *name, const char *const pairs[][2], size_t count)
{
    for (size_t at = 0; at < name->len; at++)
        for (size_t i = 0; i < count; i++)
            if (name->str[at] == pairs[i][0][0] && starts_with(name->str + at, pairs[i][0]) &&
                (starts_word(name, at) || !*pairs[i][1]))
                g_string_insert(g_string_erase(name, (gssize)at, (gssize)strlen(pairs[i][0])),
                                (gssize)at, pairs[i][1]);
}

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*text == *starts[i] && starts_with(text, starts[i]))
            return true;
    return false;
}

/* Where what starts at `text` ends, if it is to be left out. */
static const char *skip_needless(const char *text, bool is_word_start)
{
    if (text[0] == ',' && text[1] == ' ' &&
        starts_with_any(text + 2, defaults, G_N_ELEMENTS(defaults)))
        return argument_end(text + 2);
    if (text[0] == ' ' && text[1] && strchr("*&>,(", text[1]) && text[-1] != ',' && text[-1] != '>')
        return text + 1;
    if (text[0] == ' ' && text[1] && strchr("*&>,", text[1]))
        return text + 1;
    if (is_word_start && starts_with_any(text, rust_paths, G_N_ELEMENTS(rust_paths)))
        for (const char *at = text; is_word(*at) || *at == ':'; at++)
            text = *at == ':' ? at + 1 : text;
    return text;
}

char *short_name_of(const char *name)
{
    g_autoptr(GString) whole = g_string_new_len(name, (gssize)strnlen(name, LONGEST_NAME));
    g_string_set_size(whole, strlen(g_strchug(whole->str)));
    respell(whole, spellings, G_N_ELEMENTS(spellings));
    GString *result = g_string_new(NULL);
    for (const char *at = whole->str; *at;) {
        const char *next = skip_needless(at, starts_word(whole, at - whole->str));
        if (next == at)
            g_string_append_c(result, *next++);
        at = next;
    }
    respell(result, aliases, G_N_ELEMENTS(aliases));
    return g_string_free(result, FALSE);
}

char *short_name_argument(const char *name)
{
    const char *start = strchr(name, '<');
    return start ? g_strstrip(g_strndup(start + 1, argument_end(start + 1) - start - 1)) : NULL;
}

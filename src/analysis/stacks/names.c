#include "analysis/stacks/names.h"

#include <stdbool.h>
#include <string.h>

enum { LONGEST_KEPT_ARGUMENTS = 12, MOST_FAMILIAR_COMPONENTS = 3 };
enum { LONGEST_TYPE = 56, MOST_TYPE_LEVELS = 3 };

static const char anonymous_namespace[] = "(anonymous namespace)::";

/* Returns the end of the bracketed group that opens at `text`, or of the text. */
static const char *skip_group(const char *text)
{
    /* Inside parentheses an angle bracket may be an operator, so it does not count there. */
    size_t angles = 0;
    size_t others = 0;
    for (const char *at = text; *(at += strcspn(at, "<>()[]{}")); at++) {
        if (*at == '<')
            angles += others == 0;
        else if (*at == '>')
            angles -= others == 0 && at[-1] != '-';
        else if (*at == '(' || *at == '[' || *at == '{')
            others++;
        else if (others > 0)
            others--;
        if (angles == 0 && others == 0)
            return at + 1;
    }
    return text + strlen(text);
}

static bool ends_with(const GString *text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text->len >= length && memcmp(text->str + text->len - length, suffix, length) == 0;
}

static bool awaits_operator(const GString *out)
{
    return ends_with(out, "::operator") || strcmp(out->str, "operator") == 0;
}

static const char *copy_operator(GString *out, const char *at)
{
    /* Any further "<" opens the template arguments. */
    size_t length = MIN(strspn(at, "<"), 2);
    length += strspn(at + length, ">=!+-*/%&|^~,[]");
    if (g_str_has_prefix(at, "()"))
        length = 2;
    else if (*at == ' ')
        length = strcspn(at, "<(");
    g_string_append_len(out, at, (gssize)length);
    at += length;
    return g_str_has_prefix(at, " <") ? at + 1 : at;
}

static const char *copy_arguments(GString *out, const char *at, bool keep)
{
    const char *end = skip_group(at);
    if (ends_with(out, "::"))
        g_string_truncate(out, out->len - 2); /* Rust's `::<T>` and `::<impl Trait for T>`. */
    else if (keep && end - at <= LONGEST_KEPT_ARGUMENTS + 2)
        g_string_append_len(out, at, end - at);
    else if (keep)
        g_string_append(out, "<…>");
    return end;
}

/* "{lambda(int)#1}" becomes "{lambda#1}"; "{{closure}}" stays. */
static const char *copy_braces(GString *out, const char *at)
{
    const char *end = skip_group(at);
    const char *parameters = memchr(at, '(', (size_t)(end - at));
    if (parameters) {
        g_string_append_len(out, at, parameters - at);
        at = MIN(skip_group(parameters), end);
    }
    g_string_append_len(out, at, end - at);
    return end;
}

static const char *skip_parameters(const char *at)
{
    if (g_str_has_prefix(at, anonymous_namespace))
        return at + strlen(anonymous_namespace);
    at = skip_group(at);
    while (g_str_has_prefix(at, " const") || g_str_has_prefix(at, " volatile") ||
           g_str_has_prefix(at, " &"))
        at += 1 + strspn(at + 1, "constvlaie&");
    return at;
}

static void copy_path(GString *out, const char *at, const char *end, bool keep_arguments)
{
    while (at < end) {
        size_t plain = MIN(strcspn(at, "<({[ >=!+-*/%&|^~,"), (size_t)(end - at));
        g_string_append_len(out, at, (gssize)plain);
        at += plain;
        if (at == end)
            return;
        if (awaits_operator(out) && (*at != '(' || g_str_has_prefix(at, "()"))) {
            const char *next = copy_operator(out, at);
            at = MAX(next, at + 1);
        } else if (*at == '<') {
            at = copy_arguments(out, at, keep_arguments);
        } else if (*at == '{') {
            at = copy_braces(out, at);
        } else if (*at == '(' && !ends_with(out, ".")) { /* Not Go's `main.(*T).Method`. */
            at = skip_parameters(at);
        } else if (g_str_has_prefix(at, "[abi:")) {
            at = skip_group(at);
        } else {
            g_string_append_c(out, *at++);
        }
    }
}

/* Copies the type of `<Type as Trait>`, or the trait if the type is generic or built in. */
static const char *copy_rust_receiver(GString *out, const char *name, bool keep_arguments)
{
    const char *end = skip_group(name);
    const char *type_end = name + 1;
    while (type_end < end - 1 && !g_str_has_prefix(type_end, " as "))
        type_end = strchr("<([", *type_end) ? skip_group(type_end) : type_end + 1;
    copy_path(out, name + 1 + strspn(name + 1, "&*"), MIN(type_end, end), keep_arguments);
    if (type_end < end - 1 && (!strstr(out->str, "::") || out->str[0] == '[')) {
        g_string_truncate(out, 0);
        copy_path(out, type_end + strlen(" as "), end - 1, keep_arguments);
    }
    return end;
}

/* Markers and the names of generated code ("JS:*parse app.js:3") are phrases, not paths. */
static bool is_path(const char *name)
{
    return name[0] != '[' && (strstr(name, "::") || strchr(name, '(') || !strchr(name, ' '));
}

static void rewrite(GString *out, const char *name, bool keep_arguments)
{
    g_string_truncate(out, 0);
    if (is_path(name)) {
        const char *rest = name[0] == '<' ? copy_rust_receiver(out, name, keep_arguments) : name;
        copy_path(out, rest, rest + strlen(rest), keep_arguments);
    }
    if (out->len == 0)
        g_string_assign(out, name);
}

void name_shorten(GString *out, const char *name)
{
    rewrite(out, name, true);
}

void name_strip(GString *out, const char *name)
{
    rewrite(out, name, false);
}

static void copy_levels(GString *out, const char *at, size_t levels)
{
    g_string_truncate(out, 0);
    for (size_t depth = 0; *at;) {
        if (*at == '<' && depth == levels) {
            at = copy_arguments(out, at, true);
            continue;
        }
        depth += *at == '<';
        depth -= *at == '>' && depth > 0 && !ends_with(out, "-");
        g_string_append_c(out, *at++);
    }
}

void name_shorten_type(GString *out, const char *type)
{
    g_string_assign(out, type);
    for (size_t levels = MOST_TYPE_LEVELS + 1; out->len > LONGEST_TYPE && levels-- > 0;)
        copy_levels(out, type, levels);
}

void name_append_member(GString *out, const char *member)
{
    if (member && *member)
        g_string_append_printf(out, "%s%s", *member == '[' ? "" : ".", member);
}

void name_familiar(GString *stripped)
{
    static const char *const inline_namespaces[] = {"std::__cxx11::", "std::__1::"};
    for (size_t i = 0; i < G_N_ELEMENTS(inline_namespaces); i++)
        if (g_str_has_prefix(stripped->str, inline_namespaces[i]))
            g_string_erase(stripped, strlen("std::"),
                           (gssize)(strlen(inline_namespaces[i]) - strlen("std::")));

    const char *last = stripped->str;
    const char *before_last = last;
    size_t components = 1;
    for (const char *separator; (separator = strstr(last, "::")); components++) {
        before_last = last;
        last = separator + 2;
    }
    if (components > MOST_FAMILIAR_COMPONENTS)
        g_string_erase(stripped, 0, before_last - stripped->str);
}

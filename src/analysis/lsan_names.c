#include "analysis/lsan_names.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* What the sanitizers put before the names of the libc functions that they replace. It becomes a
 * character that no pattern has by chance. */
#define INTERCEPTOR "interceptor_"
#define INTERCEPTED "\001"

/* Demanglers differ in these, and so do their versions. */
static char *in_one_spelling(const char *name)
{
    /* Twice, since the matches in "> > >" overlap. */
    g_autofree char *once = text_replace(name, "> >", ">>");
    g_autofree char *twice = text_replace(once, "> >", ">>");
    return text_replace(twice, "decltype(nullptr)", "std::nullptr_t");
}

/* "{lambda(int)#1}" is "'lambda'(int)" to LLVM, and the second is "'lambda0'(int)". */
static char *with_llvm_lambdas(const char *name)
{
    GString *text = g_string_new(name);
    for (char *start, *end; (start = g_strrstr(text->str, "{lambda(")) &&
                            (end = strstr(start, ")#")) && strchr(end, '}');) {
        char *parameters = start + strlen("{lambda");
        unsigned long number = strtoul(end + strlen(")#"), NULL, 10);
        g_autofree char *suffix = number > 1 ? g_strdup_printf("%lu", number - 2) : g_strdup("");
        g_autofree char *lambda =
            g_strdup_printf("'lambda%s'%.*s", suffix, (int)(end + 1 - parameters), parameters);
        gssize at = start - text->str;
        g_string_insert(g_string_erase(text, at, strchr(end, '}') + 1 - start), at, lambda);
    }
    return g_string_free(text, FALSE);
}

static void add_function(GPtrArray *names, const char *function)
{
    char *name = in_one_spelling(function);
    g_ptr_array_add(names, name);
    if (strstr(name, "{lambda("))
        g_ptr_array_add(names, with_llvm_lambdas(name));
    /* People also write `^name$` for C++. */
    const char *parameters = strrchr(name, '(');
    if (parameters)
        g_ptr_array_add(names, g_strndup(name, (size_t)(parameters - name)));
}

static bool was_unloaded(const struct profile *profile, const struct module *module)
{
    for (uint32_t i = 1; module->path && i < profile->scans->len; i++) {
        const char *unloaded = profile_scan(profile, i)->unloaded;
        g_auto(GStrv) paths = unloaded ? g_strsplit(unloaded, "\n", -1) : NULL;
        if (paths && g_strv_contains((const char *const *)paths, module->path))
            return true;
    }
    return false;
}

GPtrArray *lsan_names_of_frame(const struct profile *profile, const struct frame *frame)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    const struct module *module = profile_module(profile, frame->module);
    bool is_libc = module->path && (g_str_has_prefix(text_basename(module->path), "libc.so") ||
                                    g_str_has_prefix(text_basename(module->path), "ld-musl-"));
    for (uint32_t i = 0; i < frame->location_count; i++) {
        const struct location *location = profile_location(profile, frame->first_location + i);
        if (location->function)
            add_function(names, location->function);
        if (location->function && is_libc)
            g_ptr_array_add(names, g_strconcat(INTERCEPTED, location->function, NULL));
        if (location->file)
            g_ptr_array_add(names, g_strdup(location->file));
        if (location->file && location->file[0] != '/')
            g_ptr_array_add(names, g_strconcat("/", location->file, NULL));
    }
    g_auto(GStrv) aliases = g_strsplit(frame->aliases ? frame->aliases : "", "\n", -1);
    for (char **alias = aliases; *alias; alias++)
        if (**alias)
            add_function(names, *alias);
    if (module->path)
        g_ptr_array_add(names, g_strdup(module->path));
    if (module->generated || was_unloaded(profile, module))
        g_ptr_array_add(names, g_strdup("<unknown module>"));
    return names;
}

GPtrArray *lsan_names_of_call(const char *call)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup(call));
    /* A site does not say which overload it called. To take it for a rare one would hide the leaks
     * of all the others. */
    g_ptr_array_add(names, g_str_has_prefix(call, "operator new")
                               ? g_strconcat(call, "(unsigned long)", NULL)
                               : g_strconcat(INTERCEPTED, call, NULL));
    return names;
}

/* Source files are stored without "." and "..", so only what follows those can be compared. Returns
 * that with its slash, or NULL if it is a lone folder, which says too little. */
static const char *path_after_dots(const char *pattern)
{
    const char *tail = NULL;
    for (const char *part = pattern; *part; part += strspn(part, "/")) {
        size_t dots = strspn(part, ".");
        if ((dots == 1 || dots == 2) && part[dots] == '/')
            tail = part + dots;
        part = strchrnul(part, '/');
    }
    const char *mark = tail ? strpbrk(tail + 1, "./") : NULL;
    return mark && g_ascii_isalnum(mark[1]) ? tail : NULL;
}

char *lsan_names_respell(const char *pattern)
{
    const char *name = pattern + (*pattern == '^');
    size_t underscores = strspn(name, "_");
    if (underscores >= 2 && g_str_has_prefix(name + underscores, INTERCEPTOR))
        return g_strconcat(INTERCEPTED, name + underscores + strlen(INTERCEPTOR), NULL);
    const char *tail = path_after_dots(name);
    return tail ? g_strdup(tail) : in_one_spelling(pattern);
}

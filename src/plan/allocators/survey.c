#include "plan/allocators/survey.h"

#include <string.h>

struct pass {
    struct survey *survey;
    const struct module_code *code;
    bool is_last_letter[256]; /* Of any marker. */
};

static void add_prefix(GPtrArray *prefixes, const char *name, size_t length, const char *marker)
{
    size_t marker_length = strlen(marker);
    if (length < marker_length || memcmp(name + length - marker_length, marker, marker_length) != 0)
        return;
    g_autofree char *prefix = g_strndup(name, length - marker_length);
    if (prefixes->len < SURVEY_MOST_PREFIXES &&
        !g_ptr_array_find_with_equal_func(prefixes, prefix, g_str_equal, NULL))
        g_ptr_array_add(prefixes, g_steal_pointer(&prefix));
}

static void look_at(const struct code_symbol *symbol, void *context)
{
    struct pass *pass = context;
    struct survey *survey = pass->survey;
    const char *name = symbol->name;
    /* C++ and Rust have most of the names. */
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
        return;
    size_t length = symbol_name_length(name);
#define IS(text) (length == sizeof(text) - 1 && memcmp(name, text, length) == 0)
    survey->has_malloc |= IS("malloc") && (pass->code->is_executable || !symbol->is_exported);
    survey->has_libc |= IS("__libc_start_main") || IS("__tls_get_addr");
    survey->has_sanitizer |= IS("__interceptor_malloc") || IS("__sanitizer_get_allocated_size");
    survey->has_python |= IS("PyMem_SetAllocator");
    if (!length || !pass->is_last_letter[(uint8_t)name[length - 1]])
        return;
    add_prefix(survey->private_prefixes, name, length, "arena_malloc_hard");
    add_prefix(survey->private_prefixes, name, length, "tcache_alloc_small_hard");
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++) {
        for (const char *const *marker = families[i].markers; *marker; marker++)
            add_prefix(survey->prefixes[i], name, length, *marker);
    }
}

void survey_init(struct survey *survey, const struct module_code *code)
{
    *survey = (struct survey){.private_prefixes = g_ptr_array_new_with_free_func(g_free)};
    struct pass pass = {survey, code, {['d'] = true}};
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++) {
        survey->prefixes[i] = g_ptr_array_new_with_free_func(g_free);
        for (const char *const *marker = families[i].markers; *marker; marker++)
            pass.is_last_letter[(uint8_t)(*marker)[strlen(*marker) - 1]] = true;
    }
    module_code_each_symbol(code, look_at, &pass);
}

void survey_deinit(struct survey *survey)
{
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++)
        g_clear_pointer(&survey->prefixes[i], g_ptr_array_unref);
    g_clear_pointer(&survey->private_prefixes, g_ptr_array_unref);
}

#include "plan/allocators/survey.h"

#include <string.h>

struct pass {
    struct survey *survey;
    const struct module_code *code;
    bool is_last_letter[256]; /* Of any marker. */
    bool has_libc;            /* Or it is the loader. */
    bool has_sanitizer, has_python;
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
    survey->has_malloc |= IS("__libc_malloc_impl") && pass->code->is_static;
    pass->has_libc |= IS("__libc_start_main") || IS("__tls_get_addr");
    pass->has_sanitizer |= IS("__interceptor_malloc") || IS("__sanitizer_get_allocated_size");
    pass->has_python |= IS("PyMem_SetAllocator");
    if (!length || !pass->is_last_letter[(uint8_t)name[length - 1]])
        return;
    for (const char *const *marker = jemalloc_private_markers; *marker; marker++)
        add_prefix(survey->private_prefixes, name, length, *marker);
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++) {
        for (const char *const *marker = families[i].markers; *marker; marker++)
            add_prefix(survey->prefixes[i], name, length, *marker);
    }
}

static void note_last_letters(struct pass *pass, const char *const *markers)
{
    for (; *markers; markers++)
        pass->is_last_letter[(uint8_t)(*markers)[strlen(*markers) - 1]] = true;
}

bool survey_init(struct survey *survey, const struct module_code *code)
{
    *survey = (struct survey){.private_prefixes = g_ptr_array_new_with_free_func(g_free)};
    struct pass pass = {.survey = survey, .code = code};
    note_last_letters(&pass, jemalloc_private_markers);
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++) {
        survey->prefixes[i] = g_ptr_array_new_with_free_func(g_free);
        note_last_letters(&pass, families[i].markers);
    }
    module_code_each_symbol(code, look_at, &pass);
    if (pass.has_sanitizer || (pass.has_libc && !code->is_executable))
        return false;
    /* The blocks of CPython's mimalloc come through Python's own hooks. */
    unsigned plain = 0;
    if (pass.has_python &&
        g_ptr_array_find_with_equal_func(survey->prefixes[PLAN_MIMALLOC], "", g_str_equal, &plain))
        g_ptr_array_remove_index(survey->prefixes[PLAN_MIMALLOC], plain);
    bool is_worth = survey->has_malloc || survey->private_prefixes->len;
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++)
        is_worth |= survey->prefixes[i]->len > 0;
    return is_worth;
}

void survey_deinit(struct survey *survey)
{
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++)
        g_clear_pointer(&survey->prefixes[i], g_ptr_array_unref);
    g_clear_pointer(&survey->private_prefixes, g_ptr_array_unref);
}

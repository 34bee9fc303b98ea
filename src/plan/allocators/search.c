#include "plan/allocators/search.h"

#include "plan/code/flow.h"
#include "plan/code/functions.h"

#include <string.h>

struct function *search_find(const struct search *search, const char *prefix, const char *name)
{
    g_autofree char *whole = g_strconcat(prefix, name, NULL);
    return module_code_find(search->code, whole);
}

struct allocator *search_owner(const struct search *search, const struct function *function)
{
    for (size_t i = 0; i < search->found->len; i++) {
        if (allocator_entry_at(search->found->pdata[i], function))
            return search->found->pdata[i];
    }
    return NULL;
}

void search_add_entries(const struct search *search, struct allocator *allocator,
                        const struct entry_point *rows, const char *prefix)
{
    for (; *rows->name; rows++) {
        g_autofree char *name = g_strconcat(prefix, rows->name, NULL);
        struct function *function = module_code_find(search->code, name);
        const struct allocator *owner = function ? search_owner(search, function) : NULL;
        if (function && (!owner || owner == allocator))
            allocator_add_entry(allocator, function, name, rows->shape);
    }
}

static bool matches(const char *name, const char *prefix, const char *const *patterns)
{
    const char *rest = g_str_has_prefix(name, prefix) ? name + strlen(prefix) : name;
    for (; *patterns; patterns++) {
        const char *pattern = *patterns, *text = rest;
        while (*pattern && *pattern == *text)
            pattern++, text++;
        if (*pattern == '*' ? g_pattern_match_simple(pattern, text) : *pattern == *text)
            return true;
    }
    return false;
}

struct naming {
    struct module_code *code;
    struct allocator *allocator;
};

static void add_if_named(const struct code_symbol *symbol, void *context)
{
    const struct naming *naming = context;
    struct allocator *allocator = naming->allocator;
    const struct family *family = &families[allocator->summary.family];
    const char *name = symbol->name, *inner = allocator->private_prefix;
    bool is_slow = matches(name, inner ? inner : allocator->prefix, family->slow_paths) &&
                   !strstr(name, ".cold");
    if (!is_slow && !matches(name, allocator->prefix, family->internals) &&
        !(inner && *inner && g_str_has_prefix(name, inner)))
        return;
    struct function *function = module_code_function_at(naming->code, symbol->address);
    if (function)
        g_hash_table_add(allocator->functions, function);
    if (function && is_slow && !allocator_entry_at(allocator, function))
        g_hash_table_add(allocator->slow_paths, function);
}

void search_add_internals(const struct search *search, struct allocator *allocator)
{
    module_code_each_symbol(search->code, add_if_named, &(struct naming){search->code, allocator});
}

bool search_finds_message(const struct search *search, const struct family *family)
{
    const Elf_Data *data =
        elf_rawdata(elf_section_named(search->code->files.binary->elf, ".rodata"), NULL);
    return data && data->d_buf &&
           memmem(data->d_buf, data->d_size, family->message, strlen(family->message));
}

GHashTable *search_list_entries(const GPtrArray *allocators, const struct allocator *except)
{
    GHashTable *entries = function_set_create();
    for (size_t i = 0; i < allocators->len; i++) {
        const struct allocator *other = allocators->pdata[i];
        for (size_t j = 0; j < other->entries->len; j++) {
            struct function *function = allocator_entry(other, j)->function;
            if (!except || !allocator_entry_at(except, function))
                g_hash_table_add(entries, function);
        }
    }
    return entries;
}

#include "plan/named/named.h"

#include "plan/allocators/allocator.h"
#include "plan/code/flow.h"
#include "plan/code/functions.h"
#include "plan/named/names.h"
#include "plan/named/places.h"

#include <string.h>

/* A module's symbols for one name. */
struct match {
    struct typed_name name;
    struct code_symbol original;
    const char *rival; /* Of another function. */
    const char *clone;
};

/* Its arguments need not be the function's. */
static bool is_clone(const char *symbol)
{
    static const char *const marks[] = {".constprop", ".isra",    ".part",
                                        ".__part",    ".cold",    ".clone",
                                        ".argprom",   ".argelim", ".specialized"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *mark = g_strrstr(symbol, marks[i]);
        /* Two dots part the scopes in Rust's older symbols. */
        if (mark && mark != symbol && mark[-1] != '.')
            return true;
    }
    return false;
}

static void add_symbol(const struct code_symbol *symbol, void *context)
{
    struct match *match = context;
    if (!typed_name_matches(&match->name, symbol->name))
        return;
    if (is_clone(symbol->name))
        match->clone = symbol->name;
    else if (!match->original.name)
        match->original = *symbol;
    else if (match->original.address != symbol->address)
        match->rival = symbol->name;
}

static void refuse_rivals(struct allocator *allocator, const struct match *match)
{
    const char *first = match->original.name;
    if (strcmp(first, match->rival) == 0)
        allocator_refuse(allocator, "%s is ambiguous, as several files define it",
                         match->name.text);
    else
        allocator_refuse(allocator, "%s is ambiguous; name one symbol, such as %s or %s",
                         match->name.text, first, match->rival);
}

static void add_entry(struct allocator *allocator, struct module_code *code,
                      const struct named_function *named, struct function *function,
                      const struct code_symbol *symbol)
{
    struct prototype prototype;
    prototype_find(&prototype, &code->files, function->start);
    struct allocator_entry entry = {.function = function};
    g_autofree char *refusal =
        places_find(&entry.pool_call, named, symbol, &prototype, code->machine);
    const struct allocator_entry *alias = allocator_entry_at(allocator, function);
    if (refusal) {
        allocator_refuse(allocator, "%s", refusal);
    } else if (!alias) {
        entry.name = g_strdup(named->name);
        g_array_append_val(allocator->entries, entry);
    } else if (!plan_pool_calls_are_alike(&alias->pool_call, &entry.pool_call)) {
        allocator_refuse(allocator, "%s and %s are one function", alias->name, named->name);
    }
}

/* Returns whether the module has the function. */
static bool add_function(struct allocator *allocator, struct module_code *code,
                         const struct named_function *named, GHashTable *taken)
{
    struct match match = {0};
    typed_name_init(&match.name, named->name);
    module_code_each_symbol(code, add_symbol, &match);
    struct function *function =
        match.original.name ? module_code_function_at(code, match.original.address) : NULL;
    if (function && match.rival)
        refuse_rivals(allocator, &match);
    else if (function && g_hash_table_contains(taken, function))
        allocator_refuse(allocator, "%s belongs to another allocator", named->name);
    else if (function)
        add_entry(allocator, code, named, function, &match.original);
    else if (match.clone)
        allocator_refuse(allocator, "%s is there only as the compiler's clone %s", named->name,
                         match.clone);
    typed_name_deinit(&match.name);
    return function || match.clone;
}

static GHashTable *entries_of(const GPtrArray *allocators)
{
    GHashTable *entries = function_set_create();
    for (size_t i = 0; i < allocators->len; i++) {
        const struct allocator *allocator = allocators->pdata[i];
        for (size_t k = 0; k < allocator->entries->len; k++)
            g_hash_table_add(entries, allocator_entry(allocator, k)->function);
    }
    return entries;
}

/* It is judged by the names alone, so that all modules agree. */
static bool must_find_pools(const struct named_allocator *named)
{
    bool some_may_know = false, some_may_not = false;
    for (uint32_t i = 0; i < named->function_count; i++) {
        some_may_know |= named_function_may_be_of_a_pool(&named->functions[i]);
        some_may_not |= !named_function_is_of_a_pool(&named->functions[i]);
    }
    return some_may_know && some_may_not;
}

static struct allocator *find_allocator(struct named_allocator *named, uint8_t id,
                                        struct module_code *code, const GPtrArray *others)
{
    g_autoptr(GHashTable) taken = entries_of(others);
    struct allocator *allocator = allocator_create(PLAN_POOL, named->name);
    bool has_any = false;
    for (uint32_t i = 0; i < named->function_count; i++)
        if (add_function(allocator, code, &named->functions[i], taken))
            named->functions[i].was_found = has_any = true;
    if (!has_any) {
        allocator_destroy(allocator);
        return NULL;
    }
    for (size_t i = 0; i < allocator->entries->len; i++) {
        allocator_entry(allocator, i)->pool_call.id = id;
        allocator_entry(allocator, i)->pool_call.finds_pool = must_find_pools(named);
    }
    allocator_trace(allocator, code, taken, NULL);
    g_autoptr(GArray) bypasses = allocator_find_bypasses(allocator, code);
    allocator_refuse_bypasses(allocator, bypasses);
    return allocator;
}

void named_allocators_find(const GPtrArray *named, struct module_code *code, GPtrArray *allocators)
{
    for (uint32_t i = 0; named && i < named->len; i++) {
        struct allocator *allocator = find_allocator(named->pdata[i], i, code, allocators);
        if (allocator)
            g_ptr_array_add(allocators, allocator);
    }
}

void named_allocators_note_missing(const GPtrArray *named, struct profile *profile)
{
    for (uint32_t i = 0; named && i < named->len; i++) {
        const struct named_allocator *allocator = named->pdata[i];
        for (uint32_t k = 0; k < allocator->function_count; k++)
            if (!allocator->functions[k].was_found)
                profile_note(profile, (struct process_id){0}, true,
                             "--allocator names %s, but no program or library of the run has that "
                             "function, so pool %s lacks its calls. Check its spelling and "
                             "namespace, that it is no macro and is not inlined, and that its "
                             "file has symbols.",
                             allocator->functions[k].name, allocator->name);
    }
}

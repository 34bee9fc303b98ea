#include "plan/allocators/prefixed.h"

#include "plan/code/flow.h"
#include "plan/code/functions.h"

#include <string.h>

/* With fewer, and none of its internals, a likeness of names may be chance. */
enum { FEWEST_ENTRIES_ALONE = 3 };

/* jemalloc has static functions such as `do_rallocx` and `imalloc`, and those are no prefixes. */
static bool can_allocate(const struct allocator *allocator)
{
    bool is_usual = !*allocator->prefix || g_str_has_suffix(allocator->prefix, "_");
    for (size_t i = 0; i < allocator->entries->len; i++) {
        const struct allocator_entry *entry = allocator_entry(allocator, i);
        if (entry->shape.kind == ENTRY_MAKES && (is_usual || !entry->function->is_static))
            return true;
    }
    return false;
}

static bool is_own_library(const struct module_code *code, const struct family *family,
                           const char *prefix)
{
    return code->soname && g_str_has_prefix(code->soname, family->soname) &&
           (!*prefix || strcmp(prefix, "je_") == 0);
}

static void add_candidate(const struct search *search, const struct family *family,
                          const char *prefix, GPtrArray *candidates)
{
    for (size_t i = 0; i < candidates->len; i++) {
        if (strcmp(((struct allocator *)candidates->pdata[i])->prefix, prefix) == 0)
            return;
    }
    struct allocator *allocator = allocator_create(family->id, family->name);
    allocator->prefix = g_strdup(prefix);
    search_add_entries(search, allocator, family->entry_points, prefix);
    /* Its own shared library is planned if it is loaded late, and is all allocator. */
    size_t count = 0;
    struct function *functions = module_code_functions(search->code, &count);
    for (size_t i = 0; i < count && is_own_library(search->code, family, prefix); i++)
        g_hash_table_add(allocator->functions, &functions[i]);
    if (can_allocate(allocator))
        g_ptr_array_add(candidates, allocator);
    else
        allocator_destroy(allocator);
}

static GPtrArray *list_candidates(const struct search *search, const struct family *family)
{
    const GPtrArray *prefixes = search->survey.prefixes[family->id];
    GPtrArray *candidates = g_ptr_array_new();
    for (size_t i = 0; i < prefixes->len; i++)
        add_candidate(search, family, prefixes->pdata[i], candidates);
    /* A linker may have dropped every public marker. The private prefix usually ends in "je_". */
    const GPtrArray *privates = search->survey.private_prefixes;
    for (size_t i = 0; family->id == PLAN_JEMALLOC && i < privates->len; i++) {
        const char *private = privates->pdata[i];
        g_autofree char *public =
            g_strndup(private, strlen(private) - (g_str_has_suffix(private, "je_") ? 3 : 0));
        add_candidate(search, family, public, candidates);
        add_candidate(search, family, "", candidates);
    }
    return candidates;
}

/* Drops the entries that only pass calls on to another candidate's, such as a `malloc` on top of
 * `je_malloc`, or Arrow's `arrow_mi_free`. */
static void drop_wrappers(struct module_code *code, struct allocator *allocator, GHashTable *others)
{
    for (size_t i = allocator->entries->len; i-- > 0;) {
        if (flow_calls_any(code, allocator_entry(allocator, i)->function, others)) {
            g_free(allocator_entry(allocator, i)->name);
            g_array_remove_index(allocator->entries, i);
        }
    }
}

static char *find_private_prefix(const struct search *search, const struct allocator *allocator,
                                 GHashTable *others)
{
    g_autoptr(GHashTable) reached = function_set_create();
    for (size_t i = 0; i < allocator->entries->len; i++)
        flow_reach(search->code, allocator_entry(allocator, i)->function, others, reached);
    const GPtrArray *prefixes = search->survey.private_prefixes;
    for (size_t i = 0; i < prefixes->len; i++) {
        for (const char *const *marker = jemalloc_private_markers; *marker; marker++) {
            if (g_hash_table_contains(reached, search_find(search, prefixes->pdata[i], *marker)))
                return g_strdup(prefixes->pdata[i]);
        }
    }
    return NULL;
}

/* Gives a candidate its internals, and returns whether it is real. */
static bool confirm(const struct search *search, struct allocator *allocator, GHashTable *others)
{
    drop_wrappers(search->code, allocator, others);
    if (!can_allocate(allocator))
        return false;
    if (allocator->summary.family == PLAN_JEMALLOC && search->survey.private_prefixes->len) {
        allocator->private_prefix = find_private_prefix(search, allocator, others);
        if (!allocator->private_prefix && search->code->has_all_symbols)
            return false;
    }
    search_add_internals(search, allocator);
    /* Tracers and shims export the entry points' names too, and have nothing behind them. */
    return allocator->private_prefix || g_hash_table_size(allocator->slow_paths) ||
           (allocator->entries->len >= FEWEST_ENTRIES_ALONE &&
            ((search->code->is_executable && search->code->has_all_symbols) ||
             search_finds_message(search, &families[allocator->summary.family])));
}

/* One allocator may have two sets of names. */
static struct allocator *find_same(const struct search *search, const struct allocator *allocator)
{
    for (size_t i = 0; i < search->found->len; i++) {
        struct allocator *other = search->found->pdata[i];
        if (allocator->private_prefix &&
            !g_strcmp0(allocator->private_prefix, other->private_prefix))
            return other;
    }
    struct allocator *same = NULL;
    for (size_t i = 0; !same && i < allocator->entries->len; i++)
        same = search_owner(search, allocator_entry(allocator, i)->function);
    return same;
}

static void refuse_unless_all_is_exported(const struct search *search, struct allocator *allocator,
                                          const struct family *family)
{
    for (const char *const *name = family->exports; *name; name++) {
        if (!search_find(search, allocator->prefix, *name))
            allocator_refuse(allocator, PLAN_REFUSAL_STRIPPED);
    }
}

void prefixed_find(struct search *search, const struct family *family)
{
    g_autoptr(GPtrArray) candidates = list_candidates(search, family);
    g_autoptr(GPtrArray) others =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < candidates->len; i++)
        g_ptr_array_add(others, search_list_entries(candidates, candidates->pdata[i]));
    for (size_t i = 0; i < candidates->len; i++) {
        struct allocator *allocator = candidates->pdata[i];
        bool is_real = confirm(search, allocator, others->pdata[i]);
        if (is_real && !search->code->has_all_symbols)
            refuse_unless_all_is_exported(search, allocator, family);
        struct allocator *same = is_real ? find_same(search, allocator) : NULL;
        for (size_t j = 0; same && j < allocator->entries->len; j++) {
            const struct allocator_entry *entry = allocator_entry(allocator, j);
            allocator_add_entry(same, entry->function, entry->name, entry->shape);
        }
        if (is_real && !same)
            g_ptr_array_add(search->found, allocator);
        else
            allocator_destroy(allocator);
    }
}

#include "plan/allocators/more_entries.h"

#include "plan/code/bypass.h"
#include "plan/code/flow.h"
#include "plan/code/functions.h"

#include <string.h>

bool more_entries_include(const struct search *search, const struct allocator *allocator,
                          struct function *function)
{
    if (allocator_entry_at(allocator, function))
        return true;
    g_autoptr(GHashTable) entries = search_list_entries(search->found, NULL);
    /* A program's operator and its malloc may well share a helper. */
    if (allocator->summary.family == PLAN_OWN_MALLOC &&
        flow_calls_any(search->code, function, entries))
        return false;
    g_autoptr(GHashTable) reached = function_set_create();
    flow_reach(search->code, function, entries, reached);
    g_autoptr(GList) list = g_hash_table_get_keys(reached);
    for (GList *each = list; each; each = each->next) {
        /* An allocator may call `strdup` or `new`, and that does not make them its own. */
        if (g_hash_table_contains(allocator->functions, each->data) &&
            !g_hash_table_contains(search->standard, each->data))
            return true;
    }
    return false;
}

static bool has_bypass(const GArray *bypasses, const struct function *outsider,
                       const struct function *callee)
{
    for (size_t i = 0; i < bypasses->len; i++) {
        const struct bypass *bypass = &g_array_index(bypasses, struct bypass, i);
        if (bypass->outsider == outsider || bypass->entry == callee)
            return true;
    }
    return false;
}

/* Adds an entry, with the helpers that belong to nothing else, such as its cold part. */
static void adopt(const struct search *search, struct allocator *allocator, struct function *entry)
{
    g_autoptr(GHashTable) others = search_list_entries(search->found, allocator);
    flow_reach(search->code, entry, others, allocator->reached);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_hash_table_add(allocator->functions, entry);
    g_ptr_array_add(waiting, entry);
    while (waiting->len) {
        struct function *next = g_ptr_array_remove_index(waiting, waiting->len - 1);
        const struct flow *flow = flow_of(search->code, next);
        for (size_t i = 0; i < flow->count; i++) {
            struct function *callee = flow_callee(search->code, next, &flow->links[i]);
            /* jemalloc's operators share templates, which are not static. */
            if (callee && (callee->is_static || strstr(callee->name, "fallback_impl")) &&
                g_hash_table_add(allocator->functions, callee))
                g_ptr_array_add(waiting, callee);
        }
    }
}

/* An operator beside an executable's `malloc` that never calls an entry must get to the allocator
 * through a pointer, as Chromium's do. */
static bool is_operator_apart(const struct search *search, const struct allocator *allocator,
                              const char *name, struct function *function)
{
    if (!g_str_has_prefix(name, "_Z") || allocator->summary.family != PLAN_OWN_MALLOC ||
        !search->code->is_executable)
        return false;
    g_autoptr(GHashTable) reached = function_set_create();
    flow_reach(search->code, function, NULL, reached);
    g_autoptr(GList) list = g_hash_table_get_keys(reached);
    for (GList *each = list; each; each = each->next) {
        if (search_owner(search, each->data))
            return false;
    }
    return true;
}

/* One that has `malloc` inlined is an entry point too. */
static void add_optional(const struct search *search, struct allocator *allocator,
                         const GArray *bypasses)
{
    for (const struct entry_point *row = optional_entry_points; *row->name; row++) {
        struct function *function = module_code_find(search->code, row->name);
        if (!function)
            continue;
        const struct allocator *owner = search_owner(search, function);
        if (owner ? owner != allocator
                  : !has_bypass(bypasses, function, NULL) &&
                        !more_entries_include(search, allocator, function) &&
                        !is_operator_apart(search, allocator, row->name, function))
            continue;
        allocator_add_entry(allocator, function, row->name, row->shape);
        if (!owner)
            adopt(search, allocator, function);
    }
}

/* Linkers differ in which prefix they leave on a static function, and LTO may leave none. */
static struct function *find_inner(const struct search *search, const struct allocator *allocator,
                                   const char *name)
{
    struct function *function =
        allocator->private_prefix ? search_find(search, allocator->private_prefix, name) : NULL;
    return function ? function : module_code_find(search->code, name);
}

static uint64_t find_variable(const struct search *search, const struct allocator *allocator,
                              const char *name, size_t size)
{
    g_autofree char *prefixed = g_strconcat(allocator->private_prefix, name, NULL);
    uint64_t address = module_code_find_variable(search->code, prefixed, size);
    return address ? address : module_code_find_variable(search->code, name, size);
}

/* While `tsd_global_slow_count` is not zero, a thread that meets jemalloc never takes a fast path,
 * which is how jemalloc makes its own hooks see every call. `malloc_slow` is set until it starts.
 */
static bool close_fast_paths(const struct search *search, struct allocator *allocator)
{
    uint64_t count = find_variable(search, allocator, "tsd_global_slow_count", sizeof(uint32_t));
    uint64_t flag = find_variable(search, allocator, "malloc_slow", 1);
    size_t size = 0;
    const uint8_t *at_first = flag ? module_code_read(search->code, flag, &size) : NULL;
    if (!count || !at_first || *at_first != 1)
        return false;
    allocator->summary.slow_count = count;
    allocator->summary.slow_flag = flag;
    return true;
}

/* LTO inlines jemalloc's entry points, as in Redis, but leaves the functions that do the work. */
static void add_inner(const struct search *search, struct allocator *allocator,
                      const GArray *bypasses)
{
    for (const struct entry_point *row = jemalloc_inner_entry_points; *row->name; row++) {
        struct function *function = find_inner(search, allocator, row->name);
        if (function && !search_owner(search, function) &&
            has_bypass(bypasses, function, function) &&
            (!g_str_has_suffix(row->name, "_default") || close_fast_paths(search, allocator)))
            allocator_add_entry(allocator, function, row->name, row->shape);
    }
}

/* Two copies of one family have static functions of the same names. */
static GHashTable *list_reached(const struct search *search, const struct allocator *allocator)
{
    GHashTable *reached = function_set_create();
    for (size_t i = 0; i < search->found->len && allocator->summary.family != PLAN_OWN_MALLOC;
         i++) {
        const struct allocator *copy = search->found->pdata[i];
        for (size_t j = 0;
             copy->summary.family == allocator->summary.family && j < copy->entries->len; j++)
            flow_reach(search->code, allocator_entry(copy, j)->function, NULL, reached);
    }
    return reached;
}

static bool is_inside(const struct allocator *allocator, const struct function *function)
{
    if (allocator_entry_at(allocator, function) ||
        g_hash_table_contains(allocator->functions, function))
        return true;
    if (allocator->summary.family == PLAN_MIMALLOC &&
        g_str_has_prefix(function->name + strspn(function->name, "_"), "mi_"))
        return true;
    /* Without symbols, a library's own functions cannot be told from the program's. */
    return !*function->name && allocator->summary.family != PLAN_OWN_MALLOC;
}

static void drop_harmless(const struct allocator *allocator, GHashTable *reached, GArray *bypasses)
{
    for (size_t i = bypasses->len; i-- > 0;) {
        const struct bypass *bypass = &g_array_index(bypasses, struct bypass, i);
        if (is_inside(allocator, bypass->outsider) ||
            g_hash_table_contains(reached, bypass->outsider) ||
            (!bypass->is_inlined && allocator_entry_at(allocator, bypass->entry)))
            g_array_remove_index_fast(bypasses, i);
    }
}

/* In a stripped module, they are whatever the entries call that has no name. */
static void add_unnamed_slow_paths(struct module_code *code, struct allocator *allocator)
{
    for (size_t i = 0; i < allocator->entries->len; i++) {
        struct function *entry = allocator_entry(allocator, i)->function;
        const struct flow *flow = flow_of(code, entry);
        for (size_t j = 0; j < flow->count; j++) {
            struct function *callee = flow_callee(code, entry, &flow->links[j]);
            if (callee && !*callee->name)
                g_hash_table_add(allocator->slow_paths, callee);
            if (flow->links[j].kind <= LINK_JUMP &&
                !module_code_function_at(code, flow->links[j].address))
                allocator_refuse(allocator,
                                 "%s calls code that has neither symbols nor unwind tables",
                                 allocator_entry(allocator, i)->name);
        }
    }
}

void more_entries_add(const struct search *search, struct allocator *allocator)
{
    /* The malloc family may have joined it since it was traced. */
    for (size_t i = 0; i < allocator->entries->len; i++) {
        if (!g_hash_table_contains(allocator->functions, allocator_entry(allocator, i)->function))
            adopt(search, allocator, allocator_entry(allocator, i)->function);
    }
    if (!search->code->has_all_symbols && allocator->summary.family != PLAN_GLIBC &&
        allocator->summary.family != PLAN_MUSL)
        add_unnamed_slow_paths(search->code, allocator);
    g_autoptr(GArray) bypasses = allocator_find_bypasses(allocator, search->code);
    g_autoptr(GHashTable) reached = list_reached(search, allocator);
    add_optional(search, allocator, bypasses);
    drop_harmless(allocator, reached, bypasses);
    if (allocator->private_prefix)
        add_inner(search, allocator, bypasses);
    drop_harmless(allocator, reached, bypasses);
    allocator_refuse_bypasses(allocator, bypasses);
}

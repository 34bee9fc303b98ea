#include "plan/allocators/allocator.h"

#include "ledger/layout.h"
#include "plan/code/arguments.h"
#include "plan/code/bypass.h"
#include "plan/code/displace.h"
#include "plan/code/flow.h"
#include "symbols/demangle.h"

#include <string.h>

struct allocator *allocator_create(enum plan_family family, const char *name)
{
    struct allocator *allocator = g_new(struct allocator, 1);
    *allocator = (struct allocator){
        .summary.family = family,
        .entries = g_array_new(FALSE, FALSE, sizeof(struct allocator_entry)),
        .functions = function_set_create(),
        .reached = function_set_create(),
        .slow_paths = function_set_create(),
    };
    g_strlcpy(allocator->summary.name, name, sizeof allocator->summary.name);
    return allocator;
}

void allocator_destroy(void *data)
{
    struct allocator *allocator = data;
    if (!allocator)
        return;
    for (size_t i = 0; i < allocator->entries->len; i++)
        g_free(allocator_entry(allocator, i)->name);
    g_array_unref(allocator->entries);
    g_hash_table_unref(allocator->functions);
    g_hash_table_unref(allocator->reached);
    g_hash_table_unref(allocator->slow_paths);
    g_free(allocator->prefix);
    g_free(allocator->private_prefix);
    g_free(allocator);
}

struct allocator_entry *allocator_entry_at(const struct allocator *allocator,
                                           const struct function *function)
{
    for (size_t i = 0; i < allocator->entries->len; i++) {
        if (allocator_entry(allocator, i)->function == function)
            return allocator_entry(allocator, i);
    }
    return NULL;
}

void allocator_add_entry(struct allocator *allocator, struct function *function, const char *name,
                         struct entry_shape shape)
{
    struct allocator_entry *known = allocator_entry_at(allocator, function);
    if (!known) {
        struct allocator_entry entry = {function, g_strdup(name), .shape = shape};
        g_array_append_val(allocator->entries, entry);
        return;
    }
    bool may_throw = known->shape.may_throw || shape.may_throw;
    if (known->shape.call == LEDGER_CALL_EXTENSION && shape.call != LEDGER_CALL_EXTENSION) {
        g_free(known->name);
        *known = (struct allocator_entry){function, g_strdup(name), .shape = shape};
    }
    known->shape.may_throw = may_throw;
}

void allocator_refuse(struct allocator *allocator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*allocator->summary.refusal)
        g_vsnprintf(allocator->summary.refusal, sizeof allocator->summary.refusal, format,
                    arguments);
    va_end(arguments);
}

static bool is_known_family(const struct allocator *allocator)
{
    return allocator->summary.family != PLAN_OWN_MALLOC && allocator->summary.family != PLAN_POOL;
}

static void reach_from(struct module_code *code, const GList *seeds, GHashTable *barred,
                       GHashTable *set)
{
    g_hash_table_remove_all(set);
    for (; seeds; seeds = seeds->next)
        flow_reach(code, seeds->data, barred, set);
}

/* Bars the functions that others call too, and returns whether there were new ones. A library's
 * static function is its own, whoever seems to call it: that caller is reached through a pointer.
 */
static bool bar_shared(const struct allocator *allocator, const GArray *calls, GHashTable *friends,
                       GHashTable *shared)
{
    bool found = false;
    for (size_t i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (!g_hash_table_contains(allocator->functions, call->caller) &&
            !(friends && g_hash_table_contains(friends, call->caller)) &&
            !(is_known_family(allocator) && (call->callee->is_static || !*call->callee->name)))
            found |= g_hash_table_add(shared, call->callee);
    }
    return found;
}

void allocator_trace(struct allocator *allocator, struct module_code *code, GHashTable *barred,
                     GHashTable *friends)
{
    for (size_t i = 0; i < allocator->entries->len; i++)
        g_hash_table_add(allocator->functions, allocator_entry(allocator, i)->function);
    g_autoptr(GList) seeds = g_hash_table_get_keys(allocator->functions);
    reach_from(code, seeds, barred, allocator->reached);

    g_autoptr(GHashTable) helpers = function_set_create();
    g_autoptr(GList) reached = g_hash_table_get_keys(allocator->reached);
    for (GList *each = reached; each; each = each->next) {
        if (g_hash_table_add(allocator->functions, each->data))
            g_hash_table_add(helpers, each->data);
    }
    g_autoptr(GHashTable) shared = function_set_create();
    g_autoptr(GList) others = barred ? g_hash_table_get_keys(barred) : NULL;
    for (GList *each = others; each; each = each->next)
        g_hash_table_add(shared, each->data);
    g_autoptr(GArray) calls = flow_find_calls(code, helpers);
    while (bar_shared(allocator, calls, friends, shared))
        reach_from(code, seeds, shared, allocator->functions);
}

GArray *allocator_find_bypasses(const struct allocator *allocator, struct module_code *code)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct bypass));
    /* A libc is compiled apart from the program. */
    if (allocator->summary.family == PLAN_GLIBC || allocator->summary.family == PLAN_MUSL)
        return found;
    g_autoptr(GHashTable) entries = function_set_create();
    for (size_t i = 0; i < allocator->entries->len; i++)
        g_hash_table_add(entries, allocator_entry(allocator, i)->function);
    bypass_find_calls(code, entries, allocator->slow_paths, allocator->functions, found);
    /* The slow paths give a known allocator away, at a fraction of DWARF's cost. */
    if (!is_known_family(allocator))
        bypass_find_inlined(code, entries, allocator->functions,
                            allocator->summary.family == PLAN_POOL, found);
    return found;
}

/* Short enough for two to fit in a refusal. */
static char *shown_name(const char *symbol)
{
    enum { LONGEST = 60 };
    GString *name = g_string_new(NULL);
    symbol_demangle_whole(symbol, name);
    if (!name->len)
        g_string_assign(name, *symbol ? symbol : "a function with no name");
    if (name->len > LONGEST)
        g_string_append(g_string_truncate(name, LONGEST - 3), "...");
    return g_string_free(name, FALSE);
}

void allocator_refuse_bypasses(struct allocator *allocator, const GArray *bypasses)
{
    const struct bypass *first = NULL;
    for (size_t i = 0; i < bypasses->len; i++) {
        const struct bypass *bypass = &g_array_index(bypasses, struct bypass, i);
        if (!first || bypass->entry->start < first->entry->start)
            first = bypass;
    }
    if (!first)
        return;
    const struct allocator_entry *known = allocator_entry_at(allocator, first->entry);
    g_autofree char *entry = shown_name(known ? known->name : first->entry->name);
    g_autofree char *outsider = shown_name(first->outsider->name);
    if (!*first->entry->name)
        allocator_refuse(allocator, "%s shares its code, and there are no symbols to tell how",
                         outsider);
    else if (first->is_inlined)
        allocator_refuse(allocator, "%s is inlined into %s", entry, outsider);
    else
        allocator_refuse(allocator, "%s calls %s, past the entry points", outsider, entry);
}

static bool has_same_places(struct entry_shape first, struct entry_shape second)
{
    return first.kind == second.kind && first.size == second.size && first.count == second.count &&
           first.old == second.old;
}

/* The entry to which a stub leads, with its arguments where they are, or NULL. */
static const struct allocator_entry *stub_target(const struct allocator *allocator,
                                                 struct module_code *code,
                                                 const struct allocator_entry *stub)
{
    const struct allocator_entry *last = NULL;
    const struct function *function = stub->function;
    for (size_t hops = 0; hops <= allocator->entries->len; hops++) {
        function = flow_forwards_to(code, function);
        const struct allocator_entry *next = allocator_entry_at(allocator, function);
        if (!next || !has_same_places(stub->shape, next->shape) ||
            !plan_pool_calls_are_alike(&stub->pool_call, &next->pool_call))
            return last;
        last = next;
    }
    return NULL;
}

static bool keeps_registers(const struct allocator *allocator, struct module_code *code,
                            struct function *function)
{
    if (allocator->summary.family == PLAN_POOL)
        return true;
    if (allocator->summary.family == PLAN_GLIBC || allocator->summary.family == PLAN_MUSL ||
        (is_known_family(allocator) && flow_of(code, function)->calls))
        return false;
    return displace_must_keep_registers(code, function);
}

static bool lacks_size(struct module_code *code, const struct allocator_entry *entry)
{
    return !entry->function->is_exported && entry->shape.size &&
           argument_is_unused(code, entry->function, MAX(entry->shape.size, entry->shape.count));
}

void allocator_patch(struct allocator *allocator, struct module_code *code, uint8_t index,
                     GArray *entries)
{
    size_t before = entries->len;
    for (size_t i = 0; i < allocator->entries->len && !*allocator->summary.refusal; i++) {
        const struct allocator_entry *entry = allocator_entry(allocator, i);
        const struct allocator_entry *target = stub_target(allocator, code, entry);
        /* A second hook would add nothing but its cost. */
        if (target && target->shape.call == entry->shape.call)
            continue;
        struct plan_entry planned = {
            .shape = entry->shape, .allocator = index, .pool_call = entry->pool_call};
        const char *refusal =
            displace_entry(code, entry->function, allocator->reached, &planned.patch);
        if (!refusal && lacks_size(code, entry))
            refusal = "has lost its size argument to the optimiser";
        if (!refusal) {
            planned.keeps_registers = keeps_registers(allocator, code, entry->function);
            g_array_append_val(entries, planned);
        } else if (!target) {
            g_autofree char *name = shown_name(entry->name);
            allocator_refuse(allocator, "%s %s", name, refusal);
        }
    }
    if (*allocator->summary.refusal)
        g_array_set_size(entries, before);
}

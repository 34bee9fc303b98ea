#include "plan/allocators/empty_free.h"

#include "plan/code/flow.h"

static bool is_empty(struct module_code *code, const struct function *function)
{
    struct instruction first;
    bool is_decoded = module_code_decode(code, function->start, &first);
    if (is_decoded && first.kind == INSTRUCTION_LANDING)
        is_decoded = module_code_decode(code, first.address + first.step.size, &first);
    return is_decoded && first.kind == INSTRUCTION_RETURN;
}

static bool only_frees(const struct allocator *allocator, const struct allocator_entry *entry)
{
    if (allocator->summary.family == PLAN_POOL)
        return !entry->pool_call.size.place && !entry->pool_call.fixed_size;
    return allocator->summary.family == PLAN_OWN_MALLOC && entry->shape.kind == ENTRY_FREES;
}

void empty_free_check(struct allocator *allocator, struct module_code *code)
{
    const struct allocator_entry *empty = NULL;
    g_autoptr(GHashTable) entries = function_set_create();
    for (size_t i = 0; i < allocator->entries->len; i++) {
        const struct allocator_entry *entry = allocator_entry(allocator, i);
        g_hash_table_add(entries, entry->function);
        if (!empty && only_frees(allocator, entry) && is_empty(code, entry->function))
            empty = entry;
    }
    if (!empty)
        return;
    bool allocates = false, frees = false;
    g_autoptr(GArray) calls = flow_find_calls(code, entries);
    for (size_t i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (g_hash_table_contains(allocator->functions, call->caller))
            continue;
        bool is_free = only_frees(allocator, allocator_entry_at(allocator, call->callee));
        allocates |= !is_free;
        frees |= is_free && is_empty(code, call->callee);
    }
    if (allocates && !frees)
        allocator_refuse(allocator, "%s is empty, so the compiler may have deleted its calls",
                         empty->name);
}

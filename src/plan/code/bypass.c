#include "plan/code/bypass.h"

#include "plan/code/flow.h"
#include "plan/code/functions.h"
#include "plan/code/inlined.h"

#include <string.h>

struct clone_search {
    struct module_code *code;
    GHashTable *entries, *names, *clones;
};

static void add_if_entry(const struct code_symbol *symbol, void *context)
{
    struct clone_search *search = context;
    if (g_hash_table_contains(search->entries,
                              module_code_function_at(search->code, symbol->address)))
        g_hash_table_add(search->names, g_strndup(symbol->name, strcspn(symbol->name, ".@")));
}

static void add_if_clone(const struct code_symbol *symbol, void *context)
{
    struct clone_search *search = context;
    const char *dot = strchr(symbol->name, '.');
    if (!dot || strstr(dot, ".cold"))
        return;
    g_autofree char *stem = g_strndup(symbol->name, dot - symbol->name);
    struct function *clone = g_hash_table_contains(search->names, stem)
                                 ? module_code_function_at(search->code, symbol->address)
                                 : NULL;
    if (clone && !g_hash_table_contains(search->entries, clone))
        g_hash_table_add(search->clones, clone);
}

void bypass_find_calls(struct module_code *code, GHashTable *entries, GHashTable *slow_paths,
                       GHashTable *inside, GArray *found)
{
    g_autoptr(GHashTable) callees = function_set_create();
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct clone_search search = {code, entries, names, callees};
    module_code_each_symbol(code, add_if_entry, &search);
    module_code_each_symbol(code, add_if_clone, &search);
    g_autoptr(GList) slow = slow_paths ? g_hash_table_get_keys(slow_paths) : NULL;
    for (GList *each = slow; each; each = each->next)
        g_hash_table_add(callees, each->data);
    g_autoptr(GArray) calls = flow_find_calls(code, callees);
    for (size_t i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (g_hash_table_contains(inside, call->caller) ||
            g_hash_table_contains(callees, call->caller) || !flow_confirms(code, *call))
            continue;
        struct bypass bypass = {call->caller, call->callee, false};
        g_array_append_val(found, bypass);
    }
}

static bool updates(struct module_code *code, struct function *function, uint64_t variable)
{
    return flow_has_link(code, function, variable, LINK_READ) &&
           flow_has_link(code, function, variable, LINK_WRITE);
}

/* Whether any four bytes could be the distance to the variable. An immediate may follow them. */
static bool may_mention(struct module_code *code, const struct function *function,
                        uint64_t variable)
{
    size_t size = 0;
    const uint8_t *bytes = module_code_read(code, function->start, &size);
    size = MIN(size, function->end - function->start);
    if (code->machine != EM_X86_64)
        return true;
    for (size_t at = 0; at + 4 <= size; at++) {
        int32_t distance;
        memcpy(&distance, bytes + at, sizeof distance);
        if (variable - (function->start + at + 4 + distance) <= 4)
            return true;
    }
    return false;
}

static void find_by_variables(struct module_code *code, struct function *entry, GHashTable *inside,
                              GArray *found)
{
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    const struct flow *flow = flow_of(code, entry);
    for (size_t i = 0; i < flow->count; i++) {
        if (flow->links[i].kind == LINK_WRITE && updates(code, entry, flow->links[i].address))
            g_array_append_val(variables, flow->links[i].address);
    }
    size_t count = 0;
    struct function *all = module_code_functions(code, &count);
    for (size_t i = 0; i < count && variables->len; i++) {
        bool is_copy = may_mention(code, &all[i], g_array_index(variables, uint64_t, 0)) &&
                       !g_hash_table_contains(inside, &all[i]);
        for (size_t j = 0; j < variables->len && is_copy; j++)
            is_copy = updates(code, &all[i], g_array_index(variables, uint64_t, j));
        struct bypass bypass = {&all[i], entry, true};
        if (is_copy)
            g_array_append_val(found, bypass);
    }
}

void bypass_find_inlined(struct module_code *code, GHashTable *entries, GHashTable *inside,
                         bool is_thorough, GArray *found)
{
    g_autoptr(GHashTable) described = function_set_create();
    g_autoptr(GArray) copies = inlined_copies_find(code, entries, is_thorough, described);
    for (size_t i = 0; i < copies->len; i++) {
        const struct call *copy = &g_array_index(copies, struct call, i);
        struct bypass bypass = {copy->caller, copy->callee, true};
        if (!g_hash_table_contains(inside, copy->caller))
            g_array_append_val(found, bypass);
    }
    g_autoptr(GList) list = g_hash_table_get_keys(entries);
    for (GList *each = list; each; each = each->next) {
        if (!g_hash_table_contains(described, each->data))
            find_by_variables(code, each->data, inside, found);
    }
}

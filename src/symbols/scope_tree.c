#include "symbols/scope_tree.h"

#include <dwarf.h>

enum { MAX_REFERENCES = 16 };

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute reference;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &reference) &&
             !dwarf_attr(&die, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &target))
            break;
        die = target;
    }
    return die;
}

/* dwarf_decl_file() takes file zero for none, but in DWARF 5 it is the unit's own source. */
const char *die_file(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

bool die_add_ranges(Dwarf_Die *die, const struct split_unit *split, uint64_t code_start,
                    struct range_table *table, uint64_t value)
{
    bool any = false;
    Dwarf_Addr base = 0, start = 0, end = 0;
    ptrdiff_t next = split ? split_unit_first_range(split, die, &base) : 0;
    while (next >= 0 && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
        if (start >= code_start && start < end) {
            range_table_add(table, start, end, value);
            any = true;
        }
    return any;
}

static void scope_destroy(void *data)
{
    struct scope *scope = data;
    range_table_deinit(&scope->children);
    g_free(scope);
}

static void append_scope(struct scope_tree *tree, const Dwarf_Die *die)
{
    struct scope *scope = g_new0(struct scope, 1);
    scope->die = *die;
    g_ptr_array_add(tree->scopes, scope);
}

static void add_child(struct scope_tree *tree, struct scope *parent, Dwarf_Die *die)
{
    if (die_add_ranges(die, tree->split, tree->code_start, &parent->children, tree->scopes->len))
        append_scope(tree, die);
}

static void add_function(struct scope_tree *tree, Dwarf_Die *die)
{
    struct scope *unit = tree->scopes->pdata[0];
    size_t first = unit->children.ranges ? unit->children.ranges->len : 0;
    add_child(tree, unit, die);
    const GArray *ranges = unit->children.ranges;
    if (!ranges || ranges->len == first)
        return;
    void *key = die_declaration(*die).addr;
    const char *best = g_hash_table_lookup(tree->function_symbols, key);
    for (size_t i = first; i < ranges->len; i++) {
        uint64_t start = g_array_index(ranges, struct range, i).start;
        best = symbol_better_known(best, symbol_table_find(tree->symbols, start).name);
    }
    g_hash_table_insert(tree->function_symbols, key, (char *)best);
}

static bool is_namespace(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static bool may_hold_functions(int tag)
{
    return is_namespace(tag) || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* Nearly all functions lie in the unit or its namespaces. The local ones, inside types and other
 * functions, take a walk of nearly everything, so they are a second pass. */
static void add_functions(struct scope_tree *tree, Dwarf_Die *parent, bool is_local, int depth)
{
    Dwarf_Die child;
    for (int ended = dwarf_child(parent, &child); !ended; ended = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && is_local == tree->has_local_functions)
            add_function(tree, &child);
        bool enter = tree->has_local_functions ? may_hold_functions(tag) : is_namespace(tag);
        if (enter && depth < MAX_DIE_DEPTH)
            add_functions(tree, &child, is_local || !is_namespace(tag), depth + 1);
    }
}

static void add_local_functions(struct scope_tree *tree)
{
    if (tree->has_local_functions)
        return;
    tree->has_local_functions = true;
    struct scope *unit = tree->scopes->pdata[0];
    add_functions(tree, &unit->die, false, 0);
}

static void add_inlined_calls(struct scope_tree *tree, struct scope *scope, Dwarf_Die *block,
                              int depth)
{
    Dwarf_Die child;
    for (int ended = dwarf_child(block, &child); !ended; ended = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            add_child(tree, scope, &child);
        else if (depth < MAX_DIE_DEPTH && (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                                           tag == DW_TAG_catch_block))
            add_inlined_calls(tree, scope, &child, depth + 1);
    }
}

void scope_tree_init(struct scope_tree *tree, Dwarf_Die unit, const struct split_unit *split,
                     struct symbol_table *symbols, uint64_t code_start)
{
    *tree = (struct scope_tree){.scopes = g_ptr_array_new_with_free_func(scope_destroy),
                                .split = split,
                                .symbols = symbols,
                                .function_symbols = g_hash_table_new(NULL, NULL),
                                .code_start = code_start};
    if (split)
        unit = split_unit_die(split);
    append_scope(tree, &unit);
    add_functions(tree, &unit, false, 0);
}

void scope_tree_deinit(struct scope_tree *tree)
{
    g_clear_pointer(&tree->scopes, g_ptr_array_unref);
    g_clear_pointer(&tree->function_symbols, g_hash_table_unref);
}

size_t scope_tree_find(struct scope_tree *tree, uint64_t address,
                       struct scope *path[static MAX_DIE_DEPTH])
{
    struct scope *scope = tree->scopes->pdata[0];
    if (!range_table_find(&scope->children, address))
        add_local_functions(tree);
    size_t depth = 0;
    for (const struct range *range;
         depth < MAX_DIE_DEPTH && (range = range_table_find(&scope->children, address));) {
        scope = tree->scopes->pdata[range->value];
        path[depth++] = scope;
        if (!scope->entered)
            add_inlined_calls(tree, scope, &scope->die, 0);
        scope->entered = true;
    }
    return depth;
}

const char *scope_tree_symbol(struct scope_tree *tree, const Dwarf_Die *declaration, bool is_local)
{
    if (is_local)
        add_local_functions(tree);
    return g_hash_table_lookup(tree->function_symbols, declaration->addr);
}

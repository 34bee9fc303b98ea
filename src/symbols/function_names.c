#include "symbols/function_names.h"

#include "symbols/demangle.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_QUALIFIERS = 64 };

struct qualified {
    bool is_local; /* A function is among the scopes around it. */
    char text[];
};

void function_names_init(struct function_names *names)
{
    names->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    names->qualified = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void function_names_deinit(struct function_names *names)
{
    g_clear_pointer(&names->children, g_hash_table_unref);
    g_clear_pointer(&names->qualified, g_hash_table_unref);
}

static GArray *children_of(struct function_names *names, Dwarf_Die *parent)
{
    GArray *children = g_hash_table_lookup(names->children, parent->addr);
    if (children)
        return children;
    children = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf_Die child;
    for (int ended = dwarf_child(parent, &child); !ended; ended = dwarf_siblingof(&child, &child))
        g_array_append_val(children, child);
    g_hash_table_insert(names->children, parent->addr, children);
    return children;
}

/* Entries are stored depth first, so it is the last child that does not start after `die`. */
static Dwarf_Die *child_towards(struct function_names *names, Dwarf_Die *parent,
                                const Dwarf_Die *die)
{
    GArray *children = children_of(names, parent);
    size_t count = 0;
    for (size_t step = (size_t)1 << g_bit_storage(children->len); step > 0; step /= 2)
        if (count + step <= children->len &&
            g_array_index(children, Dwarf_Die, count + step - 1).addr <= die->addr)
            count += step;
    return count ? &g_array_index(children, Dwarf_Die, count - 1) : NULL;
}

/* Moves from a declaration to that of the namespace, type or function around it, if any. */
static bool move_outwards(struct function_names *names, Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Die *owner = NULL, *step = dwarf_diecu(die, &unit, NULL, NULL);
    for (int depth = 0; step && depth < MAX_DIE_DEPTH; depth++) {
        step = child_towards(names, step, die);
        if (!step || step->addr == die->addr)
            break;
        if (dwarf_tag(step) != DW_TAG_lexical_block)
            owner = step;
    }
    if (owner)
        *die = *owner;
    return owner != NULL;
}

const char *die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return name ? name
                : dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

static const char *mangled_name(Dwarf_Die *die)
{
    const char *name = die_linkage_name(die);
    return name && symbol_is_mangled(name) ? name : NULL;
}

static const char *scope_name(Dwarf_Die *scope, const char *inner_name)
{
    const char *name = dwarf_diename(scope);
    if (name)
        return name;
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return "(anonymous namespace)";
    bool is_closure = g_str_has_prefix(inner_name, "operator()") || strstr(inner_name, "<lambda>");
    return is_closure ? "{lambda}" : "{unnamed type}";
}

static struct qualified *qualify(struct function_names *names, struct symbol_table *symbols,
                                 Dwarf_Die die, const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    bool is_local = false;
    for (int i = 0; i < MAX_QUALIFIERS && move_outwards(names, &die); i++) {
        bool is_function = dwarf_tag(&die) == DW_TAG_subprogram;
        const char *whole = is_function ? symbol_table_demangle(symbols, mangled_name(&die)) : NULL;
        is_local |= is_function;
        name = whole ? whole : scope_name(&die, name);
        g_string_prepend(g_string_prepend(text, "::"), name);
        if (whole)
            break;
        die = die_declaration(die);
    }
    struct qualified *qualified = g_malloc(sizeof *qualified + text->len + 1);
    qualified->is_local = is_local;
    memcpy(qualified->text, text->str, text->len + 1);
    return qualified;
}

static bool is_go(Dwarf_Die *function)
{
    Dwarf_Die unit;
    return dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL)) == DW_LANG_Go;
}

const char *function_names_get(struct function_names *names, struct scope_tree *tree,
                               Dwarf_Die *function)
{
    const char *mangled = mangled_name(function);
    if (mangled)
        return symbol_table_demangle(tree->symbols, mangled);
    const char *written = dwarf_diename(function);
    if (written && strchr(written, '.') && is_go(function))
        return written;
    const char *name = symbol_table_demangle(tree->symbols, written);
    if (!name)
        return NULL;
    Dwarf_Die declaration = die_declaration(*function);
    struct qualified *qualified = g_hash_table_lookup(names->qualified, declaration.addr);
    if (!qualified) {
        qualified = qualify(names, tree->symbols, declaration, name);
        g_hash_table_insert(names->qualified, declaration.addr, qualified);
    }
    const char *symbol = scope_tree_symbol(tree, &declaration, qualified->is_local);
    /* A library's function is often written under an internal name, and exported by an alias. */
    if (symbol && (symbol_is_mangled(symbol) ||
                   (name[0] == '_' && symbol_better_known(name, symbol) == symbol)))
        return symbol_table_demangle(tree->symbols, symbol);
    return qualified->text;
}

/* One unit's functions and the calls inlined into them, by address.
 *
 * Most of a unit describes types and code that nobody asks about, so a part of it is read only
 * when a search first enters it, and then only once.
 */
#ifndef SYMBOLS_SCOPE_TREE_H
#define SYMBOLS_SCOPE_TREE_H

#include "symbols/range_table.h"
#include "symbols/split_unit.h"
#include "symbols/symbol_table.h"

#include <elfutils/libdw.h>

/* Deeper nesting, of scopes or of references, is ignored. */
enum { MAX_DIE_DEPTH = 256 };

/* The unit, a function or an inlined call. */
struct scope {
    Dwarf_Die die;
    const char *name; /* These two are for the tree's user to fill in. */
    bool returns_no_block;
    bool entered;
    struct range_table children; /* To indexes of the tree's scopes. */
};

struct scope_tree {
    GPtrArray *scopes; /* The unit's is the first. */
    const struct split_unit *split;
    struct symbol_table *symbols;
    GHashTable *function_symbols; /* By the address of a function's declaration. */
    uint64_t code_start;
    bool has_local_functions;
};

/* The functions are those of `split`, unless that is NULL. */
void scope_tree_init(struct scope_tree *tree, Dwarf_Die unit, const struct split_unit *split,
                     struct symbol_table *symbols, uint64_t code_start);
void scope_tree_deinit(struct scope_tree *tree);

/* Fills `path` from the function to the innermost inlined call, and returns how many there are. */
size_t scope_tree_find(struct scope_tree *tree, uint64_t address,
                       struct scope *path[static MAX_DIE_DEPTH]);

/* The best known symbol of any copy that the unit has of a function, or NULL. A local function
 * is one declared inside another, as a lambda is. */
const char *scope_tree_symbol(struct scope_tree *tree, const Dwarf_Die *declaration, bool is_local);

/* Follows a copy to its origin, and a definition to its declaration. */
Dwarf_Die die_declaration(Dwarf_Die die);

/* The source file that declares it, or NULL. */
const char *die_file(Dwarf_Die *die);

/* Adds the entry's ranges, except those of discarded code. Returns whether it has any.
 * `split` is the unit that holds it, or NULL if that is not split. */
bool die_add_ranges(Dwarf_Die *die, const struct split_unit *split, uint64_t code_start,
                    struct range_table *table, uint64_t value);

#endif

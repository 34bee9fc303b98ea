/* Names the functions of one file's DWARF, the same whether they are inlined, cloned or split.
 *
 * gcc gives no linkage name to static functions and lambdas. They take the symbol of a copy that
 * was not inlined or, failing that, the names of the scopes around them.
 */
#ifndef SYMBOLS_FUNCTION_NAMES_H
#define SYMBOLS_FUNCTION_NAMES_H

#include "symbols/scope_tree.h"

struct function_names {
    GHashTable *children;  /* The entries under an entry, since DWARF has no link to a parent. */
    GHashTable *qualified; /* By the address of a declaration. */
};

void function_names_init(struct function_names *names);
void function_names_deinit(struct function_names *names);

/* Names a function or inlined call of `tree`, or returns NULL. The text lasts as long as `names`
 * and the tree's symbols. */
const char *function_names_get(struct function_names *names, struct scope_tree *tree,
                               Dwarf_Die *function);

/* The symbol that the compiler gave a function or inlined call, or NULL. */
const char *die_linkage_name(Dwarf_Die *die);

#endif

/* Finds in DWARF where functions were inlined. */
#ifndef PLAN_CODE_INLINED_H
#define PLAN_CODE_INLINED_H

#include "plan/code/module_code.h"

/* Returns a `struct call` for each inlined copy of a function in the set, and adds to `described`
 * those of which it can tell. It reads only the functions' own units, or with LTO all units.
 * `is_thorough` is for functions that a header may define: it reads all units, however large. */
GArray *inlined_copies_find(struct module_code *code, GHashTable *functions, bool is_thorough,
                            GHashTable *described);

#endif

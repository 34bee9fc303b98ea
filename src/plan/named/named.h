/* Finds in a module the functions that the user has named with --allocator. */
#ifndef PLAN_NAMED_NAMED_H
#define PLAN_NAMED_NAMED_H

#include "plan/code/module_code.h"

/* For each struct named_allocator of which the module has any function, appends a struct allocator
 * to `allocators`, which holds the built-in ones. `named` may be NULL. */
void named_allocators_find(const GPtrArray *named, struct module_code *code, GPtrArray *allocators);

/* Notes the functions that no module has had so far. */
void named_allocators_note_missing(const GPtrArray *named, struct profile *profile);

#endif

/* A module's functions, from its symbols and its unwind tables.
 *
 * The first call sorts and hashes all the symbols, so look through module_code_each_symbol() first
 * where there is mostly nothing to find.
 */
#ifndef PLAN_CODE_FUNCTIONS_H
#define PLAN_CODE_FUNCTIONS_H

#include "plan/code/module_code.h"

/* The function of this linker's name, a global one before a static one, or NULL. What a linker or
 * LTO has added to a name, such as ".lto_priv.0" or a version, does not count. */
struct function *module_code_find(struct module_code *code, const char *name);

/* The function whose bytes include `address`, or NULL. */
struct function *module_code_function_at(struct module_code *code, uint64_t address);

/* All of them, by address. One may lie inside another. */
struct function *module_code_functions(struct module_code *code, size_t *count);

#endif

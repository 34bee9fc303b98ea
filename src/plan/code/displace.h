/* Decides whether a jump may overwrite a function's entry, and which instructions it displaces. */
#ifndef PLAN_CODE_DISPLACE_H
#define PLAN_CODE_DISPLACE_H

#include "plan/code/module_code.h"

/* Returns NULL and fills `patch`, or else why not: a constant clause to follow the function's
 * name, such as "is too short to patch". It looks for jumps into the patch in the function, in
 * whatever that jumps to, and in the set `neighbours`, which may be NULL. */
const char *displace_entry(struct module_code *code, struct function *function,
                           GHashTable *neighbours, struct plan_patch *patch);

/* Whether its callers may keep values in registers that the ABI lets it clobber. GCC's -fipa-ra
 * does that unless the function, or one that it calls, calls something unknown. */
bool displace_must_keep_registers(struct module_code *code, struct function *function);

#endif

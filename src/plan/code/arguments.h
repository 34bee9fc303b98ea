/* Tells from its code whether a function still has an argument that its source gave it.
 *
 * LLVM drops a constant argument of a function that no other module can call, moves the later ones
 * up, and keeps the function's name.
 */
#ifndef PLAN_CODE_ARGUMENTS_H
#define PLAN_CODE_ARGUMENTS_H

#include "plan/code/module_code.h"

/* Whether no path reads the register of this integer argument, counted from one, or passes it on.
 * False in doubt, and on AArch64. */
bool argument_is_unused(struct module_code *code, const struct function *function, unsigned place);

#endif

/* Finds the variables of an executable that only a part of its code refers to. */
#ifndef PLAN_VARIABLES_PRIVATE_VARIABLES_H
#define PLAN_VARIABLES_PRIVATE_VARIABLES_H

#include "plan/code/module_code.h"

/* Appends those of `variables` to `found`. All three arrays have struct plan_range, with addresses
 * as references.h has them, and the first two are sorted. */
void private_variables_find(struct module_code *code, const GArray *part, const GArray *variables,
                            GArray *found);

#endif

/* Works out in which register or stack word each of a named function's arguments arrives. */
#ifndef PLAN_NAMED_PLACES_H
#define PLAN_NAMED_PLACES_H

#include "ledger/plan_layout.h"
#include "plan/code/module_code.h"
#include "plan/named/prototype.h"

/* `machine` is the module's e_machine. Returns NULL, or why it cannot, for g_free(). */
char *places_find(struct plan_pool_call *call, const struct named_function *function,
                  const struct code_symbol *symbol, const struct prototype *prototype,
                  unsigned machine);

#endif

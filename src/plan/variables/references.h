/* Finds the variables that an executable's functions refer to.
 *
 * It follows no control flow, and so reports too many: any number that could be an address.
 */
#ifndef PLAN_VARIABLES_REFERENCES_H
#define PLAN_VARIABLES_REFERENCES_H

#include "plan/code/module_code.h"

/* Addresses are the module's own. A thread-local variable's is this plus its distance from the
 * thread pointer. */
#define REFERENCE_THREAD_POINTER (UINT64_C(1) << 62)

struct reference_search {
    struct module_code *code;
    bool is_fixed; /* It is no PIE, so an address may be a plain number. */
    /* Code that cannot refer to a wanted address is not decoded. */
    bool (*is_wanted)(void *context, uint64_t address);
    void (*visit)(void *context, uint64_t address);
    void *context;
};

void references_visit(const struct reference_search *search, const struct function *function);

#endif

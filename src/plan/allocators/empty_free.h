/* A compiler that sees a function do nothing deletes its calls, even where it may not inline it.
 * Every block of such a bump allocator would then seem to leak. */
#ifndef PLAN_ALLOCATORS_EMPTY_FREE_H
#define PLAN_ALLOCATORS_EMPTY_FREE_H

#include "plan/allocators/allocator.h"

/* Refuses an own malloc or a pool whose free is empty, if the module allocates and never calls it.
 */
void empty_free_check(struct allocator *allocator, struct module_code *code);

#endif

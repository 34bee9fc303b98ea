/* Finds the ways into an allocator that its family's names do not give: C++'s operators and libc's
 * other names, where they are its own, and the inner functions that inlined entry points call.
 */
#ifndef PLAN_ALLOCATORS_MORE_ENTRIES_H
#define PLAN_ALLOCATORS_MORE_ENTRIES_H

#include "plan/allocators/search.h"

/* Whether the function is an entry, or reaches the allocator's code other than through one. */
bool more_entries_include(const struct search *search, const struct allocator *allocator,
                          struct function *function);

/* Makes entries of them, and refuses the allocator if a way remains that cannot be patched. */
void more_entries_add(const struct search *search, struct allocator *allocator);

#endif

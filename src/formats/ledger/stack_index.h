/* Finds one of a profile's stacks by its caller and frame.
 *
 * Most stacks follow their caller in the table, and need no entry. A caller's other children form a
 * binary tree that divides on their frames' hashed bits. So stacks that were added together are
 * found together, where a hash table would miss the cache for each.
 */
#ifndef FORMATS_LEDGER_STACK_INDEX_H
#define FORMATS_LEDGER_STACK_INDEX_H

#include "profile/profile.h"

/* A zeroed one is empty. */
struct stack_index {
    uint32_t *tops; /* By stack: its tree's first branch, or zero. */
    struct stack_branch *branches;
    size_t top_capacity, branch_capacity;
    uint32_t branch_count;
    uint32_t last; /* Indexing waits until a lookup needs it. */
};

void stack_index_deinit(struct stack_index *index);

/* Looks among the first `count` of the table, which may only have grown. Returns zero for none. */
uint32_t stack_index_find(struct stack_index *index, const struct stack *table, uint32_t count,
                          struct stack stack);

#endif

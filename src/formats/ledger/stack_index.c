#include "formats/ledger/stack_index.h"

#include <string.h>

struct stack_branch {
    uint32_t frame, stack;
    uint32_t siblings[2];
};

void stack_index_deinit(struct stack_index *index)
{
    g_free(index->tops);
    g_free(index->branches);
    *index = (struct stack_index){0};
}

/* Returns the link to the stack's branch, which is zero if it has none. */
static uint32_t *link_of(const struct stack_index *index, struct stack stack)
{
    uint32_t *link = &index->tops[stack.caller.index];
    for (uint32_t path = stack.frame.index * 0x9e3779b1U;
         *link && index->branches[*link].frame != stack.frame.index; path <<= 1)
        link = &index->branches[*link].siblings[path >> 31];
    return link;
}

static void catch_up(struct stack_index *index, const struct stack *table, uint32_t count)
{
    if (count > index->top_capacity) {
        index->top_capacity = 2 * (size_t)count;
        index->tops = g_renew(uint32_t, index->tops, index->top_capacity);
        index->tops[0] = index->last ? index->tops[0] : 0;
    }
    while (index->last + 1 < count) {
        uint32_t id = ++index->last;
        index->tops[id] = 0;
        if (table[id].caller.index == id - 1)
            continue;
        if (++index->branch_count >= index->branch_capacity) {
            index->branch_capacity = 2 * (size_t)index->branch_count;
            index->branches = g_renew(struct stack_branch, index->branches, index->branch_capacity);
        }
        index->branches[index->branch_count] =
            (struct stack_branch){table[id].frame.index, id, {0}};
        *link_of(index, table[id]) = index->branch_count;
    }
}

uint32_t stack_index_find(struct stack_index *index, const struct stack *table, uint32_t count,
                          struct stack stack)
{
    uint32_t next = stack.caller.index + 1;
    if (next >= count)
        return 0;
    if (memcmp(&table[next], &stack, sizeof stack) == 0)
        return next;
    catch_up(index, table, count);
    uint32_t branch = *link_of(index, stack);
    return branch ? index->branches[branch].stack : 0;
}

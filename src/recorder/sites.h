/* Gives each distinct stack, thread name and site its id in the ledger.
 *
 * The caller holds the process's lock. When the ledger cannot grow, the id is zero.
 */
#ifndef RECORDER_SITES_H
#define RECORDER_SITES_H

#include "recorder/image.h"

/* A stack's callees form a binary tree, branching on their frames' hashed bits. That costs less
 * memory than a hash table, and new stacks are written one after another. */
struct stack_node {
    uint32_t frame, callees, siblings[2];
};

struct sites {
    struct stack_node *nodes; /* By stack id. */
    size_t node_capacity;
    struct map name_ids, site_ids;
};

uint32_t sites_intern_stack(struct sites *sites, struct image *image, uint32_t caller,
                            uint32_t frame);
uint16_t sites_intern_name(struct sites *sites, struct image *image,
                           const struct ledger_thread_name *name);
uint32_t sites_intern(struct sites *sites, struct image *image, struct ledger_site site);

/* For a key of `site_ids`. */
static inline enum ledger_call sites_call_of_key(uint64_t key)
{
    return (uint16_t)key - 1;
}

void sites_deinit(struct sites *sites);

#endif

/* What typing found: each block's type, and the member by which a pointer leaves its block or root.
 *
 * Blocks and roots are numbered as the graph's nodes are, even after it has renumbered them. Names
 * are interned in the scan's profile. Every function that reads accepts NULL, which knows nothing.
 */
#ifndef SCAN_TYPES_BLOCK_TYPES_H
#define SCAN_TYPES_BLOCK_TYPES_H

#include "scan/graph/graph.h"

/* How a pointer holds its target, which tells a lost cycle from a harmless loop. */
enum grip {
    GRIP_UNKNOWN,
    GRIP_OWNS,  /* A shared_ptr, unique_ptr, Rc or std::function; a container, of its storage. */
    GRIP_PLAIN, /* A raw pointer or a reference. */
    GRIP_WEAK,  /* A weak_ptr, or a container's link back to its owner. */
};

struct block_label {
    uint32_t type : 31, is_leaked : 1;
    /* The first pointer to it that has a name, or else a grip; unless both are zero. */
    uint32_t source, member : 30, grip : 2;
};

struct block_types {
    uint32_t count;
    struct block_label *labels; /* By block. */
    GPtrArray *names;           /* Of types and members, by id. The first is NULL. */
    GHashTable *ids;
    GArray *more_pointers;
    size_t pointer_limit; /* Of those. Further pointers stay without a name. */
    bool is_sorted;
    struct profile *profile;
};

void block_types_init(struct block_types *types, uint32_t count, struct profile *profile);
void block_types_deinit(struct block_types *types);

/* Equal names have equal ids, which are below `names->len`. Zero is none. */
static inline uint32_t block_types_id(const struct block_types *types, uint32_t block)
{
    return types ? types->labels[block].type : 0;
}

static inline const char *block_types_name(const struct block_types *types, uint32_t block)
{
    return types ? types->names->pdata[types->labels[block].type] : NULL;
}

/* The member of the node `from` that points to the block `to`, such as "stats.rows"; or NULL. A
 * container's own links have none, and nor has a weak pointer, or a global that is the pointer or
 * the container itself. From a stack, the name starts with that of the local variable. */
const char *block_types_member(struct block_types *types, uint32_t from, uint32_t to);

enum grip block_types_grip(struct block_types *types, uint32_t from, uint32_t to);

/* The node of the first pointer to `to` that has a name, or UINT32_MAX. Roots come first. */
static inline uint32_t block_types_source(const struct block_types *types, uint32_t to)
{
    return types && types->labels[to].member ? types->labels[to].source : UINT32_MAX;
}

static inline void block_types_mark_leaked(struct block_types *types, uint32_t block)
{
    if (block_types_id(types, block))
        types->labels[block].is_leaked = true;
}

/* `numbers` has each block's new number. */
void block_types_renumber(struct block_types *types, const uint32_t *numbers);

/* Adds the profile's typed blocks, by the graph's sites and weights. */
void block_types_book(const struct block_types *types, const struct graph *graph);

/* The rest is for typing. */
uint32_t block_types_intern(struct block_types *types, const char *name);

/* A pointer whose grip is known is worth adding even without a name. */
void block_types_add_grip(struct block_types *types, uint32_t from, uint32_t to, uint32_t member,
                          enum grip grip);

#endif

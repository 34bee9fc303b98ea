/* What is at hand while types spread from objects to the blocks that they point to, and on. */
#ifndef SCAN_TYPES_SPREAD_H
#define SCAN_TYPES_SPREAD_H

#include "scan/types/block_types.h"
#include "scan/types/modules.h"
#include "scan/types/verdicts.h"
#include "scan/types/words.h"
#include "symbols/types/slots.h"

struct spread {
    const struct block_table *blocks;
    const struct sketch *sketch;
    bool has_usable_sizes;
    struct block_types *types;
    struct typed_modules modules;
    struct verdicts verdicts;
    GHashTable *names; /* From a text of the type table to its id in `types`. */
    bool may_be_lost;  /* No typed root leads to the blocks that are left. */

    /* Whose pointers are being followed. */
    uint32_t from;     /* The graph's node. */
    const char *local; /* The variable, if the root is a thread's; or NULL. */
    struct words *words;
    int depth; /* Of the arrays whose following has been put off. */
};

enum fit {
    FIT_NONE,
    FIT_LOOSE, /* glibc gives such a chunk only when it has none that is closer. */
    FIT_TIGHT,
};

enum fit spread_fit(const struct spread *spread, uint32_t block, uint64_t request);

/* The id of a type's name, or zero. */
uint32_t spread_name(struct spread *spread, struct type *type);

/* Notes a pointer from `from`. `slot` may be NULL. */
void spread_link(struct spread *spread, uint32_t to, struct slot *slot, enum grip grip);

/* The slot whose conditions hold, or NULL. */
struct slot *spread_live_slot(const struct spread *spread, struct pointer pointer,
                              struct type *type, uint64_t offset);

static inline uint64_t spread_inside(const struct spread *spread, struct pointer pointer)
{
    return pointer.address - spread->blocks->starts[pointer.block];
}

static inline struct sketch_cursor spread_cursor(const struct spread *spread, uint32_t block)
{
    return sketch_open(spread->sketch, block, spread->blocks->starts[block]);
}

#endif

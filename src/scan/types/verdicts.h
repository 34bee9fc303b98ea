/* Settles what each block is, from what pointers claim it to be, and keeps the blocks whose own
 * pointers are yet to be followed.
 *
 * The stronger claim wins, and equals that disagree leave none. What has spread from a claim that
 * then lost cannot be taken back, so typing starts over with that block's verdict fixed.
 */
#ifndef SCAN_TYPES_VERDICTS_H
#define SCAN_TYPES_VERDICTS_H

#include "symbols/types/library.h"

enum strength {
    STRENGTH_GUESS = 1, /* A char * may point to anything. */
    STRENGTH_PREFIX,    /* It only starts with a struct, or the pointer had to be searched for. */
    STRENGTH_POINTER,
    STRENGTH_VTABLE,
    STRENGTH_CONTAINER,
};

/* The comments say what a task's `first` and `end` are. */
enum form {
    FORM_OPAQUE,
    FORM_OBJECT,
    FORM_ARRAY,       /* The elements in use. If `first` is the greater, they wrap around. */
    FORM_COUNTED,     /* Those that are said to be in use, and those that there is room for. */
    FORM_NODE,        /* The graph's node that the container lies in. */
    FORM_BUCKETS,     /* Likewise. */
    FORM_DEQUE_MAP,   /* The elements in use, as if every entry had a buffer. */
    FORM_SWISS_TABLE, /* How many buckets there are, and how many are full. */
    FORM_BTREE_NODE,
};

/* It has no padding, so that its bytes can be compared. */
struct shape {
    uint16_t form, strength;
    uint32_t name;        /* An id of block_types.h. */
    struct type *element; /* Or NULL. */
    uint64_t offset;      /* Of the first. */
    const struct library_type *library;
};

struct claim_task {
    uint32_t block, shape, first, end;
};

struct claim {
    uint32_t shape : 28;
    uint32_t is_reached : 1, has_spread : 1, is_fixed : 1, was_overturned : 1;
};

struct verdicts {
    uint32_t count;
    struct claim *by_block;
    GPtrArray *shapes; /* By id. Zero is none. */
    GHashTable *ids;
    struct task_stack {
        struct claim_task *at;
        size_t count, room;
    } strong, weak;
    const uint32_t *has_words; /* By block. */
    bool needs_another_round;
};

void verdicts_init(struct verdicts *verdicts, uint32_t count, const uint32_t *has_words);
void verdicts_deinit(struct verdicts *verdicts);

uint32_t verdicts_intern(struct verdicts *verdicts, struct shape shape);

static inline const struct shape *verdicts_shape(const struct verdicts *verdicts, uint32_t id)
{
    return verdicts->shapes->pdata[id];
}

static inline const struct shape *verdicts_shape_of(const struct verdicts *verdicts, uint32_t block)
{
    return verdicts_shape(verdicts, verdicts->by_block[block].shape);
}

/* What a block says of itself. It becomes a task only once it is reached, since a container that
 * leads to it knows better. */
void verdicts_presume(struct verdicts *verdicts, uint32_t block, uint32_t shape);
void verdicts_reach(struct verdicts *verdicts, uint32_t block);

/* `from` is the graph's node that makes the claim. */
void verdicts_offer(struct verdicts *verdicts, uint32_t from, struct claim_task task);

/* Takes up to `most` tasks, and weak ones only once there are no strong ones. */
size_t verdicts_take(struct verdicts *verdicts, struct claim_task *tasks, size_t most);

/* Whether a later claim has made it void. */
static inline bool verdicts_is_void(const struct verdicts *verdicts, struct claim_task task)
{
    return verdicts->by_block[task.block].shape != task.shape;
}

void verdicts_start_over(struct verdicts *verdicts);

#endif

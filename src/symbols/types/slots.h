/* Says what a word of an object is, if it may be a pointer: its member's name, what it points to,
 * and under which conditions. Each answer is worked out once, and lasts as long as the type. */
#ifndef SYMBOLS_TYPES_SLOTS_H
#define SYMBOLS_TYPES_SLOTS_H

#include "symbols/types/library.h"

enum { SLOT_MOST_CONDITIONS = 6, SLOT_MOST_COUNTS = 8, SLOT_MEMOS = 8 };

enum slot_kind {
    SLOT_UNKNOWN, /* In a union, or in something opaque. */
    SLOT_POINTER,
    SLOT_CONTAINER,
    SLOT_BTREE_ROOT,
};

enum slot_hold { SLOT_PLAIN, SLOT_OWNING, SLOT_WEAK };

/* The object that starts so many bytes before the word must have this alternative alive. */
struct slot_condition {
    uint64_t before;
    const struct members *among;
    const struct member *alternative;
};

/* An integer or a like pointer in the same struct, which may say how many elements there are. */
struct slot_count {
    int32_t distance; /* From the word. */
    uint8_t size;
    bool is_pointer;
    bool is_length; /* By its name, it could be the number of those in use. */
};

struct slot {
    enum slot_kind kind;
    enum slot_hold hold;
    bool is_array;      /* The pointer is known to own one. */
    const char *name;   /* Such as "stats.rows", or NULL. */
    struct type *type;  /* The pointer's or the container's. */
    struct type *owner; /* What the user knows the container as. */
    uint64_t inside;    /* The word's offset in the container. */
    struct slot_condition conditions[SLOT_MOST_CONDITIONS];
    struct slot_count counts[SLOT_MOST_COUNTS];
    uint8_t condition_count, count_count;
    struct slot *next;                     /* For other alternatives. */
    uint32_t name_memo, memos[SLOT_MEMOS]; /* The caller's, and zero at first. */
};

/* NULL if a number or padding lies there. Past the end of a type lies its flexible array. */
struct slot *slots_at(struct type *type, uint64_t offset);

/* Whether it ends in an array of at most one element, so that it is as long as its block. */
bool type_is_open_ended(struct type *type);

/* Whether an `inner` is, or lies at the very start of, an `outer`. */
bool type_starts_with(struct type *outer, const struct type *inner, bool as_base_too);

#endif

/* What DWARF does not say of the standard libraries' types, in libstdc++, libc++ and Rust: how much
 * of a buffer is in use, what a node holds, and which pointers own. */
#ifndef SYMBOLS_TYPES_LIBRARY_H
#define SYMBOLS_TYPES_LIBRARY_H

#include "symbols/types/type_table.h"

/* The comments list a kind's `fields`. */
enum library_kind {
    LIBRARY_NONE,
    /* The members of these are read as any struct's. */
    LIBRARY_FACADE, /* It gives its name to the container inside. */
    LIBRARY_OWNER,
    LIBRARY_WEAK,
    LIBRARY_BTREE,
    /* These are containers. */
    LIBRARY_VECTOR,        /* start, end; the end of the room follows */
    LIBRARY_BITS,          /* start */
    LIBRARY_STRING,        /* start, capacity */
    LIBRARY_LIBCXX_STRING, /* start, capacity */
    LIBRARY_LIST,          /* first node */
    LIBRARY_TREE,          /* root */
    LIBRARY_HASH,          /* first node, buckets; their count follows */
    LIBRARY_DEQUE,         /* map, first iterator, last iterator; the map's size follows it */
    LIBRARY_LIBCXX_DEQUE,  /* map, first element; the bounds of its entries, and the length, follow
                            */
    LIBRARY_FUNCTION,      /* functor, manager */
    LIBRARY_VEC,           /* start, length, capacity, first element if it is a ring */
    LIBRARY_BOX,           /* start, length or vtable if it has one */
    LIBRARY_SWISS_TABLE,   /* control bytes, buckets less one, elements */
    LIBRARY_BTREE_NODE,    /* length, keys, values */
};

enum { LIBRARY_FIELDS = 4 };
#define NO_FIELD UINT64_MAX

struct library_type {
    enum library_kind kind;
    bool is_internal; /* Its members' names mean nothing to a user. */
    bool has_vtable;  /* The second field is one. */
    struct type *element;
    uint64_t fields[LIBRARY_FIELDS];
    uint64_t header; /* What comes before the element in a node or a box, without padding. */
    uint8_t width;   /* Of a string's characters. */
    uint8_t links;   /* A bit for each word of a node that leads on to another. */
};

/* This also gives std::optional and std::variant their alternatives, as type_members(). */
const struct library_type *library_type_of(struct type *type);

/* Whether std::function keeps one inside itself. */
bool library_is_small_functor(struct type *type);

/* How far into a class with this demangled name lies the object that it only wraps, which is its
 * first argument; or zero. make_shared's block is one. */
uint64_t library_wrapper_header(const char *name);

#endif

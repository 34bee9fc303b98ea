/* The vtables that blocks begin with, and the names of their classes. */
#ifndef SCAN_TYPES_VTABLES_H
#define SCAN_TYPES_VTABLES_H

#include "scan/roots/globals.h"
#include "scan/types/sketch.h"

enum { VTABLE_FUNCTIONS = 16 };

struct vtable {
    uint64_t address;
    char *name;                           /* Demangled; NULL if it proves to be no vtable. */
    uint64_t functions[VTABLE_FUNCTIONS]; /* Its first words, some of which may be another's. */
    uint64_t least_size;                  /* Of the blocks that begin with it. */

    /* From classes.h. */
    bool is_described;
    uint64_t size; /* Of the class, if it is known. */
    uint32_t shape, spent_shape, prefix_shape;
    uint8_t
        count_base; /* Of a shared_ptr's control block: one more than what its count leaves out. */
};

/* Reads them while the process is held, and names those that have RTTI. Returns a table of
 * struct vtable, by address. */
GHashTable *vtables_read(const struct sketch *sketch, const struct block_table *blocks,
                         const struct address_space *space);

/* Names one that has no RTTI by its symbol, once the process has been let go. */
void vtable_name(struct vtable *vtable, const struct globals *globals);

/* The address that a block begins with, or zero. */
uint64_t vtable_word_of(const struct sketch *sketch, const struct block_table *blocks,
                        uint32_t block);

#endif

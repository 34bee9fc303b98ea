/* What an allocator's entry point does with its arguments, which is all that a hook must know. */
#ifndef LEDGER_ENTRY_SHAPE_H
#define LEDGER_ENTRY_SHAPE_H

#include <stdint.h>

enum entry_kind {
    ENTRY_MAKES,       /* Returns a block. */
    ENTRY_STORES,      /* Stores a block through its first argument, and returns zero. */
    ENTRY_COPIES,      /* Returns a string, which is new unless it was given `old` to fill. */
    ENTRY_COPIES_WIDE, /* Returns a wide string. */
    ENTRY_STORES_COPY, /* Stores a string through its first argument, and returns zero. */
    ENTRY_FREES,       /* Frees `old`. */
    ENTRY_RESIZES,     /* Returns `old` resized. After NULL, `old` stays. */
    ENTRY_REALLOCATES, /* The same, but a size of zero frees `old`. */
    ENTRY_RESIZES_OR_FREES,
    ENTRY_RESIZES_IN_PLACE, /* Returns the usable size. The next argument is a size to spare. */
    ENTRY_RESIZES_STORED,   /* As ENTRY_STORES, for the block that its first argument points to. */
    ENTRY_KINDS,
    /* An executable's stand-ins for libc's mmap, munmap, mremap and sbrk, which tcmalloc brings. */
    ENTRY_MAPS = ENTRY_KINDS,
    ENTRY_UNMAPS,
    ENTRY_REMAPS,
    ENTRY_MOVES_BREAK,
};

/* No entry point has more arguments, and all are integers or pointers. */
enum { ENTRY_MOST_ARGUMENTS = 6 };

struct entry_shape {
    uint8_t kind; /* enum entry_kind */
    uint8_t call; /* enum ledger_call, for what it allocates */
    /* The places of arguments, from one. A count of zero means that the size stands alone. */
    uint8_t size, count, old;
    uint8_t may_throw; /* It may run the program's new-handler, and throw. */
};

#endif

/* How a ledger names a free, or a realloc, of a pointer that is no live block's. */
#ifndef LEDGER_BAD_FREE_LAYOUT_H
#define LEDGER_BAD_FREE_LAYOUT_H

#include <stdint.h>

enum ledger_pointer {
    LEDGER_POINTER_UNKNOWN, /* It may be a block that the recorder did not see. */
    LEDGER_POINTER_FREED,
    LEDGER_POINTER_INSIDE, /* A live block. */
    LEDGER_POINTER_STACK,  /* The calling thread's. */
    LEDGER_POINTER_GLOBAL,
    LEDGER_POINTER_KINDS
};

/* It holds while its image has LEDGER_IMAGE_FREEING: until the allocator returns. */
struct ledger_bad_free {
    uint32_t pointer; /* enum ledger_pointer */
    uint32_t resizes;
    uint32_t site;          /* It has the call's stack, and no figures. */
    uint32_t earlier_frame; /* What called the earlier free, or zero. */
    uint32_t block_site;    /* These three are of the block that the pointer is inside. */
    uint64_t block_size, offset;
};

#endif

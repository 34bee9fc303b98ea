/* The layout of a census, in which a process lists its live blocks for a program of the tool's.
 *
 * The file is a copy of the ledger, then the blocks, then the trailer.
 */
#ifndef LEDGER_CENSUS_LAYOUT_H
#define LEDGER_CENSUS_LAYOUT_H

#include "ledger/layout.h"

struct census_block {
    uint64_t address;
    uint64_t site; /* Its id in the image. */
};

struct census_trailer {
    uint64_t image; /* Zero for a forked child that has allocated nothing. */
    uint64_t first_block, block_count;
    uint64_t calls[LEDGER_CALL_PVALLOC + 1]; /* Where the allocator's functions lie. */
};

#endif

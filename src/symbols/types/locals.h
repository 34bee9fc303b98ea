/* Lists the local variables that are alive at an address of a function. */
#ifndef SYMBOLS_TYPES_LOCALS_H
#define SYMBOLS_TYPES_LOCALS_H

#include "symbols/types/die_index.h"

/* Returns their Dwarf_Die, from the outermost scope in, with those of inlined calls. */
GArray *locals_list(Dwarf_Die function, uint64_t address);

#endif

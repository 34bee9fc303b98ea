/* Gives libdw the part of a unit that -gsplit-dwarf moved out: its functions, but not its lines.
 *
 * libdw reads packages only from 0.191 on, and cannot be told where a .dwo file is. So the unit
 * becomes a file of its own, in memory, together with what it takes from its skeleton's sections.
 */
#ifndef SYMBOLS_SPLIT_UNIT_H
#define SYMBOLS_SPLIT_UNIT_H

#include "symbols/split_file.h"

#include <elfutils/libdw.h>

struct split_unit;

/* NULL if `skeleton` is a whole unit, or its other part is not found. Both must outlive it. */
struct split_unit *split_unit_create(Dwarf_Die *skeleton, struct split_files *files);
void split_unit_destroy(struct split_unit *unit);

Dwarf_Die split_unit_die(const struct split_unit *unit);

/* Returns the offset, and sets the base, with which dwarf_ranges() starts on one of its entries. */
ptrdiff_t split_unit_first_range(const struct split_unit *unit, Dwarf_Die *die, Dwarf_Addr *base);

#endif

/* Opens the units of a file's DWARF, and inflates no more than pays.
 *
 * Nearly every recording needs a few of the thousands of units in libc's debug file. So a
 * compressed .debug_info of middling size is inflated unit by unit, with their abbreviations
 * and lines, and libdw is shown each unit as a file of its own. One that refers to another needs
 * all of them.
 */
#ifndef SYMBOLS_UNITS_UNIT_SOURCE_H
#define SYMBOLS_UNITS_UNIT_SOURCE_H

#include "base/reader.h"

#include <elfutils/libdw.h>

struct unit_source;

/* `shared` is dwz's file, or NULL. Both must outlive the result, which is NULL on damage. */
struct unit_source *unit_source_create(Elf *file, Elf *shared);
void unit_source_destroy(struct unit_source *source);

/* "str", "line_str" or "aranges". */
struct reader unit_source_section(const struct unit_source *source, const char *name);

/* From `offset` in .debug_line, at least to the end of the table there. */
struct reader unit_source_lines(struct unit_source *source, uint64_t offset);

/* Finds the entry of the unit whose header is at `offset`. It lasts as long as the source. */
bool unit_source_open(struct unit_source *source, uint64_t offset, Dwarf_Die *die);

/* All the units together, or NULL on damage. */
Dwarf *unit_source_whole(struct unit_source *source);

#endif

/* Locates addresses in one file's DWARF. A unit is read when an address first falls in it. */
#ifndef SYMBOLS_DEBUG_INFO_H
#define SYMBOLS_DEBUG_INFO_H

#include "symbols/file_search.h"
#include "symbols/symbol_table.h"

#include <glib.h>

struct debug_info;

/* Returns NULL if the DWARF is unreadable. The arguments must outlive the result. */
struct debug_info *debug_info_create(const struct module_files *files,
                                     struct symbol_table *symbols);
void debug_info_destroy(struct debug_info *info);

/* Appends any `struct location`s, innermost first. Their texts last as long as `info`. */
void debug_info_locate(struct debug_info *info, uint64_t address, GArray *locations);

/* Appends the linkage name, or else the plain one, of each of those locations' functions. */
void debug_info_list_names(struct debug_info *info, uint64_t address, GPtrArray *names);

#endif

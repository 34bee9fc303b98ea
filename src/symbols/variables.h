/* Names the global and static variables of one ELF file. Texts last as long as the table. */
#ifndef SYMBOLS_VARIABLES_H
#define SYMBOLS_VARIABLES_H

#include "symbols/symbol_table.h"
#include "symbols/symbolizer.h"

struct variables;

/* A file that cannot be read has no variables. */
struct variables *variables_create(const char *path, const struct symbolizer_options *options);
void variables_destroy(struct variables *variables);

struct symbol variables_find(struct variables *variables, uint64_t address);

/* The name that the source uses, for g_free(). */
char *variable_name(struct symbol variable);

/* Where it is defined, if the debug information says; the first call reads all of that. */
struct location variables_locate(struct variables *variables, struct symbol variable);

#endif

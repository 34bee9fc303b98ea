/* Names the global and static variables of one ELF file. Texts last as long as the table. */
#ifndef SYMBOLS_VARIABLES_H
#define SYMBOLS_VARIABLES_H

#include "symbols/symbolizer.h"

struct variable {
    uint64_t start;     /* As the file's own ELF address. */
    const char *symbol; /* NULL if none covers the address. */
};

struct variables;

/* A file that cannot be read has no variables. `options` must outlive the table. */
struct variables *variables_create(const char *path, const struct symbolizer_options *options);
void variables_destroy(struct variables *variables);

struct variable variables_find(struct variables *variables, uint64_t address);

/* The name that the source uses, for g_free(). */
char *variable_name(struct variable variable);

/* Where it is defined, if the debug information says; the first call reads all of that. */
struct location variables_locate(struct variables *variables, struct variable variable);

#endif

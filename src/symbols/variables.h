/* Names the global and static variables of one ELF file. Texts last as long as the table. */
#ifndef SYMBOLS_VARIABLES_H
#define SYMBOLS_VARIABLES_H

#include "symbols/file_search.h"
#include "symbols/symbol_table.h"
#include "symbols/symbolizer.h"

#include <elfutils/libdw.h>

struct variables;

/* A file that cannot be read has no variables. */
struct variables *variables_create(const char *path, const struct symbolizer_options *options);
void variables_destroy(struct variables *variables);

struct symbol variables_find(struct variables *variables, uint64_t address);

/* The name that the source uses, for g_free(). */
char *variable_name(struct symbol variable);

/* Where it is defined, if the debug information says; the first call reads all of that. */
struct location variables_locate(struct variables *variables, struct symbol variable);

struct variable_definition {
    Dwarf_Die die;
    uint64_t offset; /* Of the symbol in the variable, which the compiler may have split. */
};

/* Likewise its entry, or NULL. */
const struct variable_definition *variables_define(struct variables *variables,
                                                   struct symbol variable);

/* Returns the struct variable_definition of the thread-local ones found so far, each with its
 * offset in the module's TLS. */
const GArray *variables_list_thread_local(struct variables *variables);

const struct module_files *variables_files(const struct variables *variables);

/* Either may be NULL. */
struct variables_debug {
    Dwarf *dwarf, *shared;
};

struct variables_debug variables_open_debug(struct variables *variables);

#endif

/* One module's ELF symbols of one kind, by address. Its texts last as long as the table. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

struct symbol_table;

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_VARIABLE };

struct symbol {
    uint64_t start;   /* As the file's own ELF address. */
    const char *name; /* As the linker has it; NULL for no symbol. */
};

/* Reads the full table, or else the exported one. `elf` must outlive it; NULL makes it empty. */
struct symbol_table *symbol_table_create(Elf *elf, enum symbol_kind kind);
void symbol_table_destroy(struct symbol_table *table);

/* Adds another file's symbols in the same way. */
void symbol_table_add_file(struct symbol_table *table, Elf *elf, enum symbol_kind kind);

/* Adds a module's `exports`. */
void symbol_table_add_lines(struct symbol_table *table, const char *lines);

/* The best known alias of the symbol whose bytes include `address`. */
struct symbol symbol_table_find(struct symbol_table *table, uint64_t address);

/* Appends all of its names, as the linker has them. */
void symbol_table_list_names(struct symbol_table *table, uint64_t address, GPtrArray *names);

/* The name of the function whose bytes include `address`, or NULL. */
const char *symbol_table_function(struct symbol_table *table, uint64_t address);

/* Demangles a symbol, once. It is remembered by its address, so it must outlive the table.
 * Accepts NULL, and returns it. */
const char *symbol_table_demangle(struct symbol_table *table, const char *symbol);

/* Of two symbols for one function, the one that users know. Either may be NULL. */
const char *symbol_better_known(const char *first, const char *second);

#endif

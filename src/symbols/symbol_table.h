/* One file's ELF symbols, by address. Its texts last as long as the table. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include <libelf.h>
#include <stdint.h>

struct symbol_table;

/* Reads the full table, or else the exported one. `elf` must outlive it; NULL makes it empty. */
struct symbol_table *symbol_table_create(Elf *elf);
void symbol_table_destroy(struct symbol_table *table);

/* The best known alias of the function whose bytes include `address`, or NULL. */
const char *symbol_table_function(struct symbol_table *table, uint64_t address);

/* Demangles a symbol, once. It is remembered by its address, so it must outlive the table.
 * Accepts NULL, and returns it. */
const char *symbol_table_demangle(struct symbol_table *table, const char *symbol);

/* Of two symbols for one function, the one that users know. Either may be NULL. */
const char *symbol_better_known(const char *first, const char *second);

#endif

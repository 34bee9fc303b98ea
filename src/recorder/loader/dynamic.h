/* Reads modules' dynamic sections: their exported functions and their relocations.
 *
 * It stands in for dlsym(), which allocates, takes the loader's lock and changes dlerror().
 * No module may be unloaded during a call.
 */
#ifndef RECORDER_LOADER_DYNAMIC_H
#define RECORDER_LOADER_DYNAMIC_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both members are NULL if there is no such function. */
struct definition {
    const struct link_map *module;
    Elf64_Sym *symbol;
};

struct relocations {
    const Elf64_Rela *entries;
    size_t count;
};

/* Looks in one module only. */
struct definition dynamic_find_in(const char *name, const struct link_map *module);
struct definition dynamic_find_any_version_in(const char *name, const struct link_map *module);

/* Looks in `first` and the modules after it, which is the order that the loader binds in. */
struct definition dynamic_find(const char *name, const struct link_map *first);

void *dynamic_address(struct definition definition);

/* The exported function that covers an address. Its name is NULL if there is none. */
struct dynamic_function {
    const char *name;
    uintptr_t start, end;
};

/* It reads the module's whole table, so keep the answer. */
struct dynamic_function dynamic_function_at(uintptr_t address, const struct link_map *module);

/* .dynsym and .dynstr. Both are empty if either is missing. */
struct dynamic_exports {
    const Elf64_Sym *symbols;
    const char *names;
    size_t count, names_size;
};

struct dynamic_exports dynamic_exports(const struct link_map *module);

/* Gives the PLT's relocations and the others that name a symbol. */
void dynamic_relocations(const struct link_map *module, struct relocations tables[2]);

/* It may read the module's whole table. */
bool dynamic_imports(const struct link_map *module, const char *name);

bool dynamic_needs_library(const struct link_map *module);

/* The recorder's own module. */
const struct link_map *dynamic_self(void);

#endif

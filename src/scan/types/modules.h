/* The debug information of a process's modules, by address. Each is opened when it is first needed,
 * and glibc's and the recorder's never. */
#ifndef SCAN_TYPES_MODULES_H
#define SCAN_TYPES_MODULES_H

#include "scan/roots/globals.h"
#include "symbols/types/type_table.h"

struct typed_module {
    struct span span;
    uint64_t bias;
    struct variables *variables; /* NULL until it is opened. */
    bool is_programs, has_index;
    struct die_index *index;
    Dwarf_CFI *cfi;
    uint16_t machine;
};

/* It must not move. */
struct typed_modules {
    const struct globals *globals;
    struct typed_module *at;
    size_t count;
    uint64_t recorder; /* An address in it, or zero. */
    struct type_table *table;
    GHashTable *functors, *implementers; /* By address. */
};

void typed_modules_init(struct typed_modules *modules, const struct globals *globals,
                        uint64_t recorder);
void typed_modules_deinit(struct typed_modules *modules);

/* These give NULL for what they do not know. */
struct typed_module *typed_modules_at(struct typed_modules *modules, uint64_t address);
struct die_index *typed_module_index(struct typed_module *module);

/* The class that the function at an address is a member of. */
struct type *typed_modules_class(struct typed_modules *modules, uint64_t address,
                                 Dwarf_Die *function);

/* What a std::function holds, by its manager. */
struct type *typed_modules_functor(struct typed_modules *modules, uint64_t manager);

/* What a Rust trait object is, by its vtable. */
struct type *typed_modules_implementer(struct typed_modules *modules, uint64_t vtable);

#endif

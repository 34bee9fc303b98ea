/* Says how to find a module's thread-local storage in any thread, as the module's own code does. */
#ifndef PLAN_VARIABLES_STORAGE_PLACE_H
#define PLAN_VARIABLES_STORAGE_PLACE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum storage_model {
    STORAGE_UNKNOWN,
    STORAGE_FIXED,      /* An executable's starts `offset` from the thread pointer. */
    STORAGE_OFFSET,     /* The slot has how far from there the variable at `offset` is. */
    STORAGE_MODULE,     /* The slot has an index into the thread's vector of modules. */
    STORAGE_DESCRIPTOR, /* The slot is a TLS descriptor of the variable at `offset`. */
};

struct storage_place {
    enum storage_model model;
    uint64_t slot; /* In the GOT, as the module's own ELF address. */
    int64_t offset;
    uint64_t size;
    bool is_above; /* Static storage follows the thread pointer, as on AArch64. */
};

/* `elf` is the module itself: a debug file has no relocations. */
struct storage_place storage_place_find(Elf *elf);

#endif

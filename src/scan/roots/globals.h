/* The roots in the data of a process's executable and libraries: one for each variable. */
#ifndef SCAN_ROOTS_GLOBALS_H
#define SCAN_ROOTS_GLOBALS_H

#include "ledger/hold_layout.h"
#include "scan/roots/global_names.h"
#include "scan/roots/pointers.h"

struct globals {
    struct global_names *names;
    GArray *modules;
    GArray *built_in_modules;
    GArray *variables;  /* By the `line` of a root, until globals_name() gives it the true one. */
    uint64_t allocator; /* An address in its library, whose data is no root. Zero for glibc. */
    const GArray
        *known_modules; /* struct frozen_module, which say where their files are; or NULL. */
};

void globals_init(struct globals *globals, struct global_names *names);
void globals_deinit(struct globals *globals);

/* Call it before the process is held, when it may take long, and again once it is. */
void globals_find_built_ins(struct globals *globals, struct ledger_file *file,
                            const struct image *image, const struct address_space *space);

/* Collects their pointers, while the process is held. */
void globals_read(struct globals *globals, struct pointers *pointers,
                  const struct held_process *process);

/* Where the module that holds `address` was loaded, or an empty span. */
struct span globals_module_at(const struct globals *globals, uint64_t address);

/* Before glibc 2.34 the list of threads is libpthread's, which names it only in its symbol table,
 * for debuggers. Fills in `list` from there, if the recorder did not know it. */
void globals_find_thread_list(const struct globals *globals, struct held_thread_list *list);

struct open_module {
    struct variables *variables; /* NULL if there is no such module. */
    uint64_t bias;
    bool is_glibc;
};

/* The symbols of the module that holds `address`, for which no server is asked. */
struct open_module globals_open_module(const struct globals *globals, uint64_t address);

/* Where each of `modules` was loaded. */
struct span globals_module_span(const struct globals *globals, size_t number);

/* Returns the data within `reach` of the pointers that were found outside glibc, as struct span. */
GArray *globals_list_pointer_spans(const struct globals *globals, uint64_t reach);

/* The address of a global root's variable, or zero; for before globals_name(). */
uint64_t globals_root_address(const struct globals *globals, const struct holder *root);

/* These two read symbols, so they are for after the process has been let go. */
void globals_add_roots(struct globals *globals, struct graph *graph);
void globals_name(const struct globals *globals, struct profile *profile);

#endif

/* The modules of a process that have a patched allocator inside, and which of their variables are
 * that allocator's. Those are no roots, as a shared allocator's are not. */
#ifndef SCAN_ROOTS_BUILT_IN_MODULES_H
#define SCAN_ROOTS_BUILT_IN_MODULES_H

#include "formats/ledger/file.h"
#include "plan/variables/allocator_variables.h"
#include "scan/block_table.h"

struct built_in_module {
    const struct allocator_variables *variables;
    uint64_t start, bias;
};

/* Keeps what has been read of files from one scan to the next. */
struct built_in_cache {
    const struct symbolizer_options *options;
    GHashTable *by_file;
};

void built_in_cache_init(struct built_in_cache *cache, const struct symbolizer_options *options);
void built_in_cache_deinit(struct built_in_cache *cache);

/* Returns an array of struct built_in_module. The first call for a file reads its symbols, so make
 * one before the process is held. */
GArray *built_in_modules_list(struct built_in_cache *cache, struct ledger_file *file,
                              const struct image *image, const struct address_space *space);

/* The one that starts there, or NULL. */
const struct built_in_module *built_in_module_at(const GArray *modules, uint64_t start);

/* The parts of one of its segments that are the allocator's, as struct plan_range: its variables,
 * and any other that blocks are cut from. */
GArray *built_in_module_holes(const struct built_in_module *module, struct span segment,
                              const struct block_table *blocks);

/* Makes their thread-local variables read as zero too. `threads` has struct still_thread. */
void built_in_modules_blank_storage(const GArray *modules, struct address_space *space,
                                    const struct held_process *process, const GArray *threads,
                                    const struct block_table *blocks);

#endif

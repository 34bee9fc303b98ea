/* Reads which allocators lay inside an image's modules. */
#ifndef FORMATS_LEDGER_BUILT_INS_H
#define FORMATS_LEDGER_BUILT_INS_H

#include "formats/ledger/processes.h"
#include "ledger/plan_layout.h"

#define BUILT_IN_SYMBOLS_REMEDY                                                                    \
    "Record a build that is not stripped, or give its debug file with --debug-dir"

struct built_in {
    char *module, *name;
    char *refusal; /* Empty if it was patched. */
    enum plan_family family;
};

/* Returns the image's own, as struct built_in. Sets `damaged` if any could not be read. */
GArray *built_ins_read(struct ledger_file *file, const struct image *image, bool *damaged);

static inline bool built_in_serves_heap(const struct built_in *built_in)
{
    return !*built_in->refusal && built_in->family != PLAN_POOL;
}

/* Gives the entry's process those that were patched, with its parent's if it was forked, and notes
 * the others. Call it for each entry in turn. */
void ledger_read_built_ins(struct profile *profile, struct ledger_file *file,
                           struct ledger_entry *entry);

#endif

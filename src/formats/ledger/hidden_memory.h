/* Finds memory that a ledger's accounts do not explain, and makes the profile partial for it: the
 * blocks of a built-in allocator, and whatever else the kernel has counted. */
#ifndef FORMATS_LEDGER_HIDDEN_MEMORY_H
#define FORMATS_LEDGER_HIDDEN_MEMORY_H

#include "formats/ledger/processes.h"

/* The profile has its sites and its measurements of resident memory. Modules' files are read.
 * `entries` has struct ledger_entry. */
void hidden_memory_note(struct profile *profile, const GArray *entries);

#endif

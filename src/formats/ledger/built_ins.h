/* Reads which allocators lay inside an image's modules. */
#ifndef FORMATS_LEDGER_BUILT_INS_H
#define FORMATS_LEDGER_BUILT_INS_H

#include "formats/ledger/processes.h"

/* Notes those that could not be patched. */
void ledger_read_built_ins(struct profile *profile, struct ledger_file *file,
                           struct ledger_entry *entry);

#endif

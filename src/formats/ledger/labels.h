/* Reads the names that a program gave through heapledger.h: its marks, and its pools. */
#ifndef FORMATS_LEDGER_LABELS_H
#define FORMATS_LEDGER_LABELS_H

#include "formats/ledger/processes.h"

/* `start_ns` is the ledger's. Damage is noted in the entry. */
void ledger_read_marks(struct profile *profile, struct ledger_file *file,
                       struct ledger_entry *entry, uint64_t start_ns);

/* Sets the interned names of the image's pool calls, and NULL for those that it does not have. */
void ledger_read_pool_names(struct profile *profile, struct ledger_file *file,
                            struct ledger_entry *entry, const char *calls[LEDGER_CALL_LIMIT]);

#endif

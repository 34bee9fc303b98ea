/* Has the kernel make the pages of a fast-growing ledger just before they are claimed.
 *
 * That is two thirds of what a new page costs the program. No byte of the file changes.
 */
#ifndef SUPERVISOR_STORAGE_LEDGER_PREFAULT_H
#define SUPERVISOR_STORAGE_LEDGER_PREFAULT_H

#include "formats/ledger/file.h"

/* Starts zeroed. */
struct ledger_prefault {
    uint64_t claimed;  /* As the header said at the latest call. */
    uint64_t made_end; /* An offset in the file. */
};

/* How far it goes follows the ledger's growth since the call before. */
void ledger_prefault_extend(struct ledger_prefault *prefault, const struct ledger_file *file);

#endif

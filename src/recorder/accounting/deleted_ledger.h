/* Finds a ledger whose name the program has deleted, through the supervisor's descriptor. */
#ifndef RECORDER_ACCOUNTING_DELETED_LEDGER_H
#define RECORDER_ACCOUNTING_DELETED_LEDGER_H

#include "ledger/layout.h"

#include <stdbool.h>

/* Opens the ledger of `output` that an ancestor holds, or returns a negative number. One thread at
 * a time calls it. */
long deleted_ledger_open(const char *output);

/* Whether a program started now could do so. */
bool deleted_ledger_is_in_reach(const struct ledger_header *header);

#endif

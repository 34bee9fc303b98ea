/* Adds the finished processes that a supervisor has summed up to the profile of their ledger. */
#ifndef FORMATS_LEDGER_SUMMED_H
#define FORMATS_LEDGER_SUMMED_H

#include "formats/folder/run_status.h"
#include "formats/ledger/stacks.h"

/* If the status lacks any of the images that were `taken_out`, the profile becomes partial. */
void ledger_add_summed(struct stack_merger *merger, const struct run_status *status,
                       uint64_t taken_out);

#endif

/* Keeps track of the call frame information that plans bring, for code that has none of its own. */
#ifndef RECORDER_UNWIND_INFERRED_CFI_H
#define RECORDER_UNWIND_INFERRED_CFI_H

#include "ledger/plan_layout.h"
#include "recorder/loader/loaded.h"
#include "recorder/unwind/cfi_entry.h"

/* For each module that arrives, from one thread at a time. `plan` lasts as long as the process, or
 * is NULL. Without memory, it is as if it were NULL. */
void inferred_cfi_set(const struct loaded_module *module, const struct plan *plan);

/* Returns the table for an address, which may have no rows, and turns the address into the one to
 * look up there. Any thread may call it. */
struct cfi_table inferred_cfi_table(uintptr_t *address);

#endif

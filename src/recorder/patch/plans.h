/* Gets modules' plans from the supervisor, as ledger/plan_request_layout.h says. */
#ifndef RECORDER_PATCH_PLANS_H
#define RECORDER_PATCH_PLANS_H

#include "ledger/layout.h"
#include "ledger/plan_layout.h"
#include "recorder/loader/loaded.h"

/* Returns a checked copy that lasts as long as the process, or NULL if the module has no plan. It
 * may wait. One thread calls it at a time, and without the process's lock. */
const struct plan *plans_ask(struct ledger_header *header, const struct loaded_module *module);

/* Whether a question has gone unanswered, so that a module may have had a plan after all. */
bool plans_were_missed(void);

#endif

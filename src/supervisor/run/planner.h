/* Answers the recorders' requests for plans, on a thread of its own. */
#ifndef SUPERVISOR_RUN_PLANNER_H
#define SUPERVISOR_RUN_PLANNER_H

#include "plan/plan.h"

/* Returns NULL if there can be no thread, and recorders then ask nothing. */
struct planner *planner_create(int ledger_fd, const struct plan_options *options);

/* With `is_handed_on`, requests wait for another planner. Accepts NULL. */
void planner_destroy(struct planner *planner, bool is_handed_on);

/* Tells the recorders that nobody answers. */
void planner_withdraw(int ledger_fd);

#endif

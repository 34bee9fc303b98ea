/* Makes a history from the ticks' samples, for a recording that has none of its own. */
#ifndef ANALYSIS_GROWTH_SAMPLED_HISTORY_H
#define ANALYSIS_GROWTH_SAMPLED_HISTORY_H

#include "profile/selection.h"

/* Returns a table like the profile's. What the samples do not follow goes to a site of
 * `rest_process`, whose id is one past the profile's last. */
GArray *sampled_history(const struct selection *selection, struct process_id rest_process);

#endif

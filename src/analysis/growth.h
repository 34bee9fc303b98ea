/* Tells from the timeline's samples which entries were still growing when the recording ended. */
#ifndef ANALYSIS_GROWTH_H
#define ANALYSIS_GROWTH_H

#include "analysis/ranking.h"

/* Returns a flag for each entry, for g_free(). An entry is still growing if it rose through most of
 * the last third of the run, never fell, and was not freed at the end. */
bool *growth_of_entries(const struct profile *profile, const struct ranking *ranking);

#endif

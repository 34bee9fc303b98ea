/* Divides a growing crowd's gain. A group gets what it surely gained, where that is a large part of
 * the whole and more than its rows showed. */
#ifndef ANALYSIS_GROWTH_STAKES_H
#define ANALYSIS_GROWTH_STAKES_H

#include "analysis/growth/verdicts.h"

/* `verdicts` come with what the rows showed. The rest is as for verdicts_init(). */
void stakes_judge(struct verdicts *verdicts, const struct evidence *evidence, const uint32_t *ranks,
                  size_t group_count);

#endif

/* What a scan knows of the types of a ranking's entries. */
#ifndef ANALYSIS_ENTRY_TYPES_H
#define ANALYSIS_ENTRY_TYPES_H

#include "analysis/stacks/ranking.h"
#include "profile/types.h"

/* By the entry's index, for g_free(). NULL if no block has a type. */
struct type_share *types_of_entries(const struct ranking_query *query,
                                    const struct ranking *ranking);

#endif

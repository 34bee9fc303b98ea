/* Chooses the loops of lost blocks that are worth calling cycles. */
#ifndef ANALYSIS_CYCLES_H
#define ANALYSIS_CYCLES_H

#include "analysis/stacks/headings.h"
#include "profile/selection.h"

struct cycle {
    struct loop_step *steps; /* Neighbours that would read alike are one. */
    uint32_t length;
};

/* Returns a struct cycle for each selected site that has one, unless its leaks are suppressed. */
GArray *cycles_list(const struct selection *selection, struct headings *headings);

#endif

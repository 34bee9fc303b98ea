/* What a program reported through heapledger.h, for the selected processes and stacks. */
#ifndef ANALYSIS_ANNOTATIONS_H
#define ANALYSIS_ANNOTATIONS_H

#include "profile/selection.h"

struct pool {
    const char *name;
    struct account account; /* The peak is its share of the pools' peak in `peak_process`. */
};

/* Returns struct pool, one for each name, from the largest peak down. */
GArray *annotations_pools(const struct selection *selection, struct process_id peak_process);

/* Returns struct mark, in the order of time and within the profile's window. */
GArray *annotations_marks(const struct selection *selection);

#endif

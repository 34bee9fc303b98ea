/* Adds up a log by the caller that it names for each allocation: a stack's innermost frame. */
#ifndef ANALYSIS_STACKS_LOGGED_SITES_H
#define ANALYSIS_STACKS_LOGGED_SITES_H

#include "profile/selection.h"

struct logged_site {
    struct frame_id frame; /* None for the allocations without a caller. */
    struct account account;
};

/* A GArray of those that allocated, ascending by live bytes and then in the log's order. */
GArray *logged_sites_collect(const struct selection *selection);

#endif

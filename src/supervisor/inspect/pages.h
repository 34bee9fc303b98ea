/* The resident memory of an inspected process, and which of its blocks pin pages or are untouched.
 */
#ifndef SUPERVISOR_INSPECT_PAGES_H
#define SUPERVISOR_INSPECT_PAGES_H

#include "profile/profile.h"
#include "scan/walk/heap_walk.h"

struct inspected_pages {
    const struct heap_walk *walk;
    struct resident resident;
    GArray *runs; /* struct presence_run, over the walk's spans. NULL if nothing was measured. */
    guint next;
};

/* Measures the process, which has just been let go. One that has ended since gets no figures. */
void inspected_pages_init(struct inspected_pages *pages, uint32_t pid, const struct heap_walk *walk,
                          uint32_t threads);
void inspected_pages_deinit(struct inspected_pages *pages);

/* The blocks have their sites by now, and still their addresses. */
void inspected_pages_add(struct inspected_pages *pages, const struct block_table *blocks,
                         struct process_id process, struct profile *profile);

#endif

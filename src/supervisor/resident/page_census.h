/* Looks at which pages a running image's live blocks lie on. The program runs on meanwhile. */
#ifndef SUPERVISOR_RESIDENT_PAGE_CENSUS_H
#define SUPERVISOR_RESIDENT_PAGE_CENSUS_H

#include "supervisor/resident/breakdown.h"
#include "supervisor/resident/page_shares.h"

/* Follows a breakdown, whose `resident` it makes exact. Fills all but the process and the moment,
 * and returns the struct waste of each of the ledger's sites that has any, in order. Returns NULL
 * if the process may not be inspected, or gave much memory back or ended meanwhile. */
GArray *page_census_take(const struct breakdown_source *source, const GArray *regions,
                         struct resident *resident, struct page_census *census);

/* Appends the struct presence_run of a span of whole pages, and returns how much is resident. */
uint64_t page_census_list_runs(const struct address_space *space, struct span span, GArray *runs);

#endif

/* Looks at which pages a running image's live blocks lie on. The program runs on meanwhile. */
#ifndef SUPERVISOR_RESIDENT_PAGE_CENSUS_H
#define SUPERVISOR_RESIDENT_PAGE_CENSUS_H

#include "supervisor/resident/breakdown.h"

/* Follows a breakdown, whose `resident` it makes exact. Fills all but the process and the moment,
 * and returns the struct waste of each of the ledger's sites that has any, in order. Returns NULL
 * if the process may not be inspected, or gave much memory back or ended meanwhile. */
GArray *page_census_take(const struct breakdown_source *source, const GArray *regions,
                         struct resident *resident, struct page_census *census);

#endif

/* Finds jemalloc, tcmalloc and mimalloc by their own names, under any prefix. */
#ifndef PLAN_ALLOCATORS_PREFIXED_H
#define PLAN_ALLOCATORS_PREFIXED_H

#include "plan/allocators/search.h"

/* Adds each copy of the family to those found, not yet traced. */
void prefixed_find(struct search *search, const struct family *family);

#endif

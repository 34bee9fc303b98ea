/* Checks everything that profile.h promises of a profile. */
#ifndef FORMATS_HEAP_CHECK_H
#define FORMATS_HEAP_CHECK_H

#include "profile/profile.h"

/* Returns a phrase that names the first broken promise, or NULL. */
const char *heap_find_fault(const struct profile *profile);

#endif

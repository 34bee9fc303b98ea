/* hmmtrace's lists of what is live: a line for each place, which ends in its bytes, ascending. */
#ifndef HMMTRACE_LISTING_H
#define HMMTRACE_LISTING_H

#include "profile/profile.h"

/* "./app:[0x11a1] 300". The profile has a `log`. */
void list_logged_callers(const struct profile *profile);

/* "app.c:8 (make) 300" */
void list_source_lines(const struct profile *profile);

#endif

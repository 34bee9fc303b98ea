/* The short report that `run` prints when the program ends. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "profile/profile.h"

#include <stdio.h>

/* `saved_path` is the sealed file, or NULL if there is none. `wrappers` holds the user's
 * patterns, NULL-terminated, or is NULL. Colour and width suit `out`. */
void report_summary(const struct profile *profile, const char *saved_path, char **wrappers,
                    FILE *out);

#endif

/* The short report that `run` prints when the program ends. */
#ifndef REPORT_TEXT_SUMMARY_H
#define REPORT_TEXT_SUMMARY_H

#include "profile/profile.h"

#include <stdio.h>

/* `saved_path` is the sealed file, or NULL if there is none. Colour and width suit `out`. */
void report_summary(const struct profile *profile, const char *saved_path, FILE *out);

/* The same in two steps, so that the file can be saved during the first. That returns whether it
 * ended with hints. `wrappers` holds the user's patterns, NULL-terminated, or is NULL. */
bool summary_print(const struct profile *profile, char **wrappers, FILE *out);
void summary_print_saved(const struct profile *profile, const char *path, bool hinted, FILE *out);

#endif

/* The texts in which LeakSanitizer would look for a suppression's pattern, as GCC's or as Clang's
 * spells them. */
#ifndef ANALYSIS_LSAN_NAMES_H
#define ANALYSIS_LSAN_NAMES_H

#include "profile/profile.h"

/* Each returns strings, for g_ptr_array_unref(). */
GPtrArray *lsan_names_of_frame(const struct profile *profile, const struct frame *frame);

/* For LeakSanitizer, the allocation function is a frame too. */
GPtrArray *lsan_names_of_call(const char *call);

/* Returns a pattern, for g_free(), spelt as those texts are. */
char *lsan_names_respell(const char *pattern);

#endif

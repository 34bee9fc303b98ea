/* What the user's patterns pick out of a profile. A glob may hold * and ?. */
#ifndef ANALYSIS_STACKS_PATTERNS_H
#define ANALYSIS_STACKS_PATTERNS_H

#include "profile/profile.h"

/* Returns, by stack id and for g_free(), whether any function, file or module of the stack
 * contains one of `patterns` (NULL-terminated) or matches it as a glob. */
bool *patterns_filter_stacks(const struct profile *profile, char *const *patterns);

/* The shorter names that reports show for a function and filters also try, for g_strfreev(). */
char **patterns_aliases(const char *function);

/* Whether one of `patterns` is, or matches as a glob, the whole of a stripped function name or its
 * last components: "Pool::get" names app::Pool::get. */
bool patterns_name_function(char *const *patterns, const char *stripped);

/* Whether `pattern` is, or matches as a glob, the path or file name of the process's executable or
 * of the first word of its command. */
bool pattern_names_process(const char *pattern, const struct process *process);

/* The name by which to show a process, for g_free(). pattern_names_process() accepts it. */
char *process_name(const struct process *process);

/* "python3 (pid 4711)", for g_free(). */
char *process_label(const struct profile *profile, struct process_id id);

#endif

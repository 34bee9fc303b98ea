/* Hides known leaks, by patterns in LeakSanitizer's format.
 *
 * A pattern is looked for in each function, source file and module of a leak's stack. `*` stands
 * for any text, and `^` and `$` tie it to the start and the end. What leaked through a hidden block
 * is hidden too.
 */
#ifndef ANALYSIS_SUPPRESSIONS_H
#define ANALYSIS_SUPPRESSIONS_H

#include "base/error.h"
#include "profile/profile.h"

/* Zero is the default: the built-in patterns, and those that each process was scanned with. */
struct suppressions {
    GString *patterns; /* Further ones, each ended by a newline. */
    bool no_built_in;
};

/* Adds the patterns of a file. A mistake names its line. */
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error);
void suppressions_deinit(struct suppressions *suppressions);

/* Decides anew which leaks are hidden, and books the rest. The profile has its symbols. */
void suppressions_apply(const struct suppressions *suppressions, struct profile *profile);

#endif

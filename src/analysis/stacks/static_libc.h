/* Tells the C library's frames from the program's own, where one executable holds both.
 *
 * A linker lays an archive's members side by side. So what lies between the function that starts
 * the program and the last that has one of the library's names is the library's too.
 */
#ifndef ANALYSIS_STACKS_STATIC_LIBC_H
#define ANALYSIS_STACKS_STATIC_LIBC_H

#include "profile/profile.h"

struct static_libc {
    uint64_t first, last; /* Addresses of frames, or zero if the module holds no C library. */
    bool has_lines;
};

/* Returns one for each module id, for g_free(). */
struct static_libc *static_libc_find(const struct profile *profile);

bool static_libc_has(const struct static_libc *libcs, const struct profile *profile,
                     const struct frame *frame);

#endif

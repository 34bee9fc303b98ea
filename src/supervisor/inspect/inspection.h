/* Makes a profile of a heap that nobody recorded: a live process's, or a core file's.
 *
 * A live process is held only while its memory is read. Whatever was missing or made no sense is a
 * note that makes the profile partial.
 */
#ifndef SUPERVISOR_INSPECT_INSPECTION_H
#define SUPERVISOR_INSPECT_INSPECTION_H

#include "profile/profile.h"
#include "symbols/options.h"

struct inspection_request {
    uint32_t pid;
    const char *core;       /* Or NULL for that process. */
    const char *executable; /* Or NULL. */
    struct symbolizer_options symbols;
};

/* Fills an initialised, empty profile. */
bool inspection_take(const struct inspection_request *request, struct profile *profile,
                     struct error *error);

#endif

/* Measures a running image's resident memory, and says what each area of it is for. */
#ifndef SUPERVISOR_RESIDENT_BREAKDOWN_H
#define SUPERVISOR_RESIDENT_BREAKDOWN_H

#include "formats/ledger/file.h"
#include "profile/profile.h"

struct breakdown_source {
    uint32_t pid; /* As /proc has it. */
    const struct image *image;
    uint64_t ledger_inode;
    uint64_t live; /* Its heap, now. */
    bool sampled;
    bool has_built_in, has_own_malloc; /* Among its patched allocators. */
};

/* Fills all but the process and the time. False if the process ended or called exec meanwhile, or
 * may not be inspected. */
bool breakdown_measure(const struct breakdown_source *source, struct resident *resident);

#endif

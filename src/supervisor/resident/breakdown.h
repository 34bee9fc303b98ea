/* Measures a running image's resident memory, and says what each area of it is for. */
#ifndef SUPERVISOR_RESIDENT_BREAKDOWN_H
#define SUPERVISOR_RESIDENT_BREAKDOWN_H

#include "formats/ledger/file.h"
#include "profile/profile.h"
#include "supervisor/resident/slabs.h"

struct breakdown_source {
    uint32_t pid;                /* As /proc has it. */
    struct address_space *space; /* Open, and not yet listed. */
    const struct image *image;
    uint64_t ledger_inode;
    uint64_t live; /* Its heap, now. */
    uint64_t sample_interval;
    bool has_built_in, has_own_malloc; /* Among its patched allocators. */
    enum heap_kind allocator;          /* Any other comes before glibc's. None if it is unknown. */
    bool malloc_is_glibcs;
    bool is_walked; /* It has no recorder, and the caller will tell its heap from its mappings. */
};

/* Fills all but the process and the time. False if the process ended or called exec meanwhile, or
 * may not be inspected. Appends where blocks may lie to `regions`, as struct heap_region. */
bool breakdown_measure(const struct breakdown_source *source, struct resident *resident,
                       GArray *regions);

/* The same without a recorder, so the heap and the private mappings count as RESIDENT_ALLOCATOR. */
bool breakdown_measure_unrecorded(struct address_space *space, uint32_t threads,
                                  struct resident *resident);

#endif

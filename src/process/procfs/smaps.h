/* A process's areas of memory and how much of each is resident, from /proc/PID/smaps or maps.
 *
 * The kernel walks the page tables for smaps, which takes some milliseconds for each GiB.
 */
#ifndef PROCESS_PROCFS_SMAPS_H
#define PROCESS_PROCFS_SMAPS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct smaps_area {
    uint64_t start, end, offset, inode;
    uint64_t resident;
    bool readable, writable, executable, shared;
    bool no_huge_pages; /* As MAP_STACK asks, from Linux 6.7 on. Sure only of stacks over 8 MiB. */
    const char *name;   /* "" if it has none. */
};

struct smaps {
    GArray *areas; /* In order of address. */
    GStringChunk *names;
};

/* From `maps`, which lacks the resident sizes. False if the process has ended or may not be
 * inspected. Either way, deinit it. */
bool smaps_init(struct smaps *smaps, uint32_t pid);
/* From either file. It closes `fd`, which may be -1. */
bool smaps_init_from_fd(struct smaps *smaps, int fd);
void smaps_deinit(struct smaps *smaps);

/* Returns an empty area if nothing is mapped there. */
const struct smaps_area *smaps_area_at(const struct smaps *smaps, uint64_t address);

/* Whether an area has the inode, and `name` as part of its own. The device and the folder would
 * look different from inside an overlay or another mount namespace. */
bool smaps_has(const struct smaps *smaps, uint64_t inode, const char *name);

/* Whether it is plain memory, though it has an inode. */
bool smaps_is_memory(const struct smaps_area *area);

static inline const struct smaps_area *smaps_area(const struct smaps *smaps, uint32_t index)
{
    return &g_array_index(smaps->areas, struct smaps_area, index);
}

#endif

/* Works out what smaps would say from `maps` and a scan of the page tables, in a sixth of the time.
 */
#ifndef PROCESS_PROCFS_SMAPS_SCAN_H
#define PROCESS_PROCFS_SMAPS_SCAN_H

#include "process/procfs/smaps.h"

/* False, with nothing to release, if the kernel is too old or only smaps can tell. */
bool smaps_scan_init(struct smaps *smaps, uint32_t pid);

#endif

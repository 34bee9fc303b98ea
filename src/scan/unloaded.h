/* The libraries that a process has allocated in and then unloaded. LeakSanitizer calls them
 * "<unknown module>", and so do the suppressions written for it. */
#ifndef SCAN_UNLOADED_H
#define SCAN_UNLOADED_H

#include "formats/ledger/file.h"
#include "process/procfs/address_space.h"
#include "profile/profile.h"

/* Returns their paths, each ended by a newline, interned in `profile`, or NULL. `space` has been
 * listed. */
const char *unloaded_list(struct ledger_file *file, const struct image *image,
                          const struct address_space *space, struct profile *profile);

#endif

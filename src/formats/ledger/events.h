/* Streams the calls that a ledger's images kept, merged by time.
 *
 * It holds one segment for each process that is running at the moment being read.
 */
#ifndef FORMATS_LEDGER_EVENTS_H
#define FORMATS_LEDGER_EVENTS_H

#include "formats/ledger/processes.h"

/* Gives the profile its `events`, which keep a descriptor of their own. */
void ledger_events_attach(struct profile *profile, int fd, uint64_t start_ns);

/* Adds an image, and takes over `stacks`: the profile's ids (uint32_t), by the ledger's site. */
void ledger_events_add_image(struct profile *profile, const struct ledger_entry *entry,
                             GArray *stacks);

#endif

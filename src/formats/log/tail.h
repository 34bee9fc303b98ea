/* Finds the last lines of a log whose program was killed or still runs: see ledger/tail_layout.h.
 */
#ifndef FORMATS_LOG_TAIL_H
#define FORMATS_LOG_TAIL_H

#include <glib.h>
#include <stdint.h>

/* Returns what follows the first `size` bytes of the open file, or NULL. */
GBytes *log_tail_read(int log_fd, uint64_t size);

#endif

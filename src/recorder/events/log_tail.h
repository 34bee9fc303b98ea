/* Keeps a log's newest lines in a small mapped file beside it, where a kill does not lose them.
 *
 * The log itself is never mapped, because truncating it would give the program SIGBUS.
 */
#ifndef RECORDER_EVENTS_LOG_TAIL_H
#define RECORDER_EVENTS_LOG_TAIL_H

#include "ledger/tail_layout.h"

#include <stdbool.h>
#include <string.h>

/* Both take the log's absolute path and its inode number. The first returns NULL if it fails, and
 * otherwise memory for memory_destroy(). */
struct tail *log_tail_create(const char *log, uint64_t inode, unsigned mode);
void log_tail_remove(const char *log, uint64_t inode);

/* Returns false if the lines do not fit. */
static inline bool log_tail_add(struct tail *tail, const char *lines, size_t size)
{
    /* Relaxed: there is one writer at a time. */
    uint64_t length = atomic_load_explicit(&tail->length, memory_order_relaxed);
    if (length + size > TAIL_CAPACITY)
        return false;
    memcpy(tail->bytes + length, lines, size);
    /* Pairs with a reader's read of the length, which comes before that of the bytes. */
    atomic_store_explicit(&tail->length, length + size, memory_order_release);
    return true;
}

/* Begins again with lines that the log has at `offset`. */
static inline bool log_tail_restart(struct tail *tail, uint64_t offset, const char *lines,
                                    size_t size)
{
    tail->length = 0;
    tail->offset = offset;
    return log_tail_add(tail, lines, size);
}

#endif

/* The layout of a log's tail: the lines that an open mtrace log has not been given yet.
 *
 * It is a file in the log's folder, named by the prefix and the log's inode number. It holds what
 * belongs at `offset` in the log, and starts with a line that is there already, so that a reader
 * can tell that the two go together.
 */
#ifndef LEDGER_TAIL_LAYOUT_H
#define LEDGER_TAIL_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

#define TAIL_PREFIX ".heapledger-tail-"

enum { TAIL_CAPACITY = (32 << 10) - 2 * sizeof(uint64_t) };

struct tail {
    _Atomic uint64_t offset; /* Changes only while the length is zero. */
    _Atomic uint64_t length; /* Whole lines, which are there before it counts them. */
    char bytes[TAIL_CAPACITY];
};

#endif

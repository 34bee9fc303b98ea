/* The roots that belong to threads, and the parts of their stacks that hold nothing live. */
#ifndef SCAN_ROOTS_THREAD_ROOTS_H
#define SCAN_ROOTS_THREAD_ROOTS_H

#include "scan/roots/sources.h"

/* A coroutine's or a signal's stack is a block, a mapping or a variable, and is scanned as that.
 * This makes what lies below its frames read as zero, and the recorder's storage too. `threads` has
 * struct still_thread. */
void thread_roots_blank_dead_stacks(struct address_space *space, const GArray *threads,
                                    bool blocks_were_cleared);

void thread_roots_add_storage(struct pointers *pointers, const struct root_sources *sources);
void thread_roots_add_stacks(struct pointers *pointers, const struct root_sources *sources);

#endif

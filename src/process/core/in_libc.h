/* Tells whether a stopped thread may be in the middle of malloc or free, where the heap is not
 * sound. Without symbols, that is anywhere in libc but at a system call that is not malloc's. */
#ifndef PROCESS_CORE_IN_LIBC_H
#define PROCESS_CORE_IN_LIBC_H

#include "process/procfs/address_space.h"

/* Empty for a static executable. The space is listed. */
struct span in_libc_find_code(const struct address_space *space);

/* For the thread's tracer. */
bool in_libc_may_be_allocating(const struct address_space *space, struct span code, uint32_t tid);

#endif

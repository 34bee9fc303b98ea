/* Memory that a forked child finds zeroed, also after _Fork or clone, which skip the atfork
 * handlers. It is for the few locks and flags that must not be inherited, and is never freed. */
#ifndef RECORDER_SUPPORT_WIPED_H
#define RECORDER_SUPPORT_WIPED_H

#include <stddef.h>

/* Returns NULL for lack of memory. Not for use inside a hook, since libc may allocate. */
void *wiped_create(size_t size);

#endif

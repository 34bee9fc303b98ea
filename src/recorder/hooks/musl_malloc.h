/* Makes musl's allocator behave behind the hooks as it does without them.
 *
 * musl takes the exported hooks for another allocator. Its functions then call one another through
 * those, calloc trusts no block to be fresh, and aligned_alloc drops its guard against mixing
 * heaps.
 */
#ifndef RECORDER_HOOKS_MUSL_MALLOC_H
#define RECORDER_HOOKS_MUSL_MALLOC_H

/* Call after next_bind(), and before any hook goes on. */
void musl_malloc_adapt(void);

#endif

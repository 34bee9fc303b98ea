/* GCC takes a function that only prefetches for one without effect, and drops the calls. */
#ifndef BASE_PREFETCHER_H
#define BASE_PREFETCHER_H

#define PREFETCHER static inline __attribute__((always_inline)) void

#endif

/* Hints to the compiler, which keep the hot path small and straight. */
#ifndef RECORDER_SUPPORT_COMPILER_H
#define RECORDER_SUPPORT_COMPILER_H

#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
/* Keeps the usual path on a few pages. */
#define HOT __attribute__((hot))
#define COLD __attribute__((cold, noinline))
#define EXPORT __attribute__((visibility("default")))
/* Without it, code reaches a variable of another file through the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

/* Hides what is known of a value, which could turn arithmetic on it into branches. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

/* Reads what another thread may change. Unlike an atomic load, it can be part of the instruction
 * that uses it. It may be repeated or merged, though never across a fence. */
#define RACY(variable) (*(const __typeof__(((void)0, (variable))) *)&(variable))

/* Prefetches `count` elements on, which may be past the end of the array. */
#define PREFETCH_AHEAD(element, count, for_writing)                                                \
    __builtin_prefetch(                                                                            \
        (const void *)((uintptr_t)(element) + (count) * sizeof(__typeof__(*(element)))),           \
        for_writing)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif

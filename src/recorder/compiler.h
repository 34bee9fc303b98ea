/* Hints to the compiler, which keep the hot path small and straight. */
#ifndef RECORDER_COMPILER_H
#define RECORDER_COMPILER_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define EXPORT __attribute__((visibility("default")))
/* Without it, code reaches a variable of another file through the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif

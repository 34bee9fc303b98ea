#ifndef BASE_COMPARE_H
#define BASE_COMPARE_H

#include <stdint.h>

/* Orders structs whose first member is a uint64_t, such as an address. */
static inline int compare_leading_numbers(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* Stops at zero. */
static inline uint64_t excess(uint64_t more, uint64_t less)
{
    return more > less ? more - less : 0;
}

#endif

/* Sizes, counts, shares and durations as people read them, whatever the locale. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdint.h>

/* Returned by value, so that `units_size(n).text` can be an argument of printf. */
struct figure {
    char text[64];
};

/* "512 B", "1.92 GiB", "48.0 KiB", "160 MiB" */
struct figure units_size(uint64_t bytes);

/* "38,114,020" */
struct figure units_count(uint64_t count);

/* "1 block", "2,000 blocks", "2 processes" */
struct figure units_count_of(uint64_t count, const char *noun);

/* "89%". Only nothing is "0%" and only everything is "100%". */
struct figure units_share(uint64_t part, uint64_t whole);

/* "3.20 ms", "41.2 s", "12 min 5 s", "3 h 20 min", "2 d 4 h" */
struct figure units_duration(uint64_t nanoseconds);

#endif

/* Reads sizes, counts, percentages and durations as people type them, whatever the locale.
 *
 * Letter case and spaces around the number do not matter, and thousands may be grouped, as in
 * "1,000,000" or "1_000_000". `flag` is the option being read, such as "--max-peak": an error
 * names it. Whatever base/units.h prints can be read back.
 */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include <stdint.h>

#include "base/error.h"

/* "4096", "200M", "200 MiB", "1.5g". K, M, G and T are powers of 1,024, however spelled. */
bool quantity_size(const char *flag, const char *text, uint64_t *bytes, struct error *error);

/* "12", "1,000", "50k", "2.5M". K, M and G are powers of 1,000. */
bool quantity_count(const char *flag, const char *text, uint64_t *count, struct error *error);

/* "5%", "0.5 %". The sign is needed, since "0.05" could mean two things; "0" needs none. */
bool quantity_percent(const char *flag, const char *text, double *percent, struct error *error);

/* "30s", "250 ms", "10m", "1.5h", "2d", "1h30m", "12 min 5 s". A bare number is seconds. */
bool quantity_duration(const char *flag, const char *text, uint64_t *nanoseconds,
                       struct error *error);

#endif

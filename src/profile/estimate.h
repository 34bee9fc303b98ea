/* How far a sampled recording's figures in bytes may be from the truth. */
#ifndef PROFILE_ESTIMATE_H
#define PROFILE_ESTIMATE_H

#include <stdint.h>

enum { ESTIMATE_CONFIDENCE_PERCENT = 95 };

/* The true figure is within this much of `bytes` at least as often as the confidence says. Zero
 * if `sample_interval` is, since the figure is then exact. */
uint64_t estimate_error(uint64_t sample_interval, uint64_t bytes);

#endif

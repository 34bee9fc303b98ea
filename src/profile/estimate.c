#include "profile/estimate.h"

#include <math.h>

/* The variance is at most the true figure times the interval. This is the distance to the largest
 * true figure that lies two deviations from the estimate, which stays honest with few samples. */
uint64_t estimate_error(uint64_t sample_interval, uint64_t bytes)
{
    double interval = (double)sample_interval;
    double error = 2 * interval + 2 * sqrt(interval * ((double)bytes + interval));
    return (uint64_t)fmin(ceil(error), 0x1p63);
}

/* Turns a module's addresses into functions, lines and inlined frames.
 *
 * A symbolizer remembers what it has looked up, so the work can be done while the program still
 * runs. One thread uses it at a time. It never fails: each module's `symbols` says what was found.
 */
#ifndef SYMBOLS_SYMBOLIZER_H
#define SYMBOLS_SYMBOLIZER_H

#include "profile/profile.h"
#include "symbols/options.h"

struct symbolizer;

struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Looks up the frames from `first` on, ahead of symbolizer_resolve(). Keeps no pointer to them.
 * `pid` is the process that they came from, or zero: it may hold the last link to a file. */
void symbolizer_prepare(struct symbolizer *symbolizer, const struct profile *profile,
                        struct frame_id first, uint32_t pid);

/* Fills in the frames of each module for which more can be found than the profile has. */
void symbolizer_resolve(struct symbolizer *symbolizer, struct profile *profile);

#endif

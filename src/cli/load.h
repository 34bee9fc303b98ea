/* Turns the REC of a command line into a profile with symbols. */
#ifndef CLI_LOAD_H
#define CLI_LOAD_H

#include "base/error.h"
#include "symbols/symbolizer.h"

/* Fills an initialised, empty profile, as input_read() does. The default suppressions apply. */
bool load_recording(struct profile *profile, const char *path,
                    const struct symbolizer_options *symbols, struct error *error);

/* The same, but it fails unless the profile has `events`. A log in a pipe is copied to disk. */
bool load_events(struct profile *profile, const char *path,
                 const struct symbolizer_options *symbols, struct error *error);

#endif

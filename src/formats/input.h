/* Reads whatever a user names as a recording: a .heap file, a folder, a log, or standard input for
 * "-". FILE.heap stands for FILE.heap.d while only that exists, there or in the spool. */
#ifndef FORMATS_INPUT_H
#define FORMATS_INPUT_H

#include "base/error.h"
#include "profile/profile.h"

/* Fills an initialised, empty profile. With `rereads`, a log in a pipe is copied to disk, so that
 * its events can be read afterwards. */
bool input_read(struct profile *profile, const char *path, bool rereads, struct error *error);

/* Whether writing to `output` would change the recording at `path`. */
bool input_includes(const char *path, const char *output);

bool input_is_core(const char *path);

#endif

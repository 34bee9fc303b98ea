/* The sealed recording, FILE.heap, to and from a profile. docs/formats.md has the layout.
 *
 * Every id survives, but for those of locations and samples, which are renumbered in the order of
 * their frames and ticks. A profile that breaks a promise of profile.h is refused in both
 * directions, so whatever was written can be read.
 */
#ifndef FORMATS_HEAP_FILE_H
#define FORMATS_HEAP_FILE_H

#include "base/error.h"
#include "profile/profile.h"

/* No text begins with it, so it tells a .heap file from a log. */
enum { HEAP_FIRST_BYTE = 0x89 };

/* Replaces `path` only once the new file is whole. */
bool heap_file_write(const struct profile *profile, const char *path, struct error *error);

/* The bytes that heap_file_write() would store, or NULL; `name` is for messages. */
GBytes *heap_file_encode(const struct profile *profile, const char *name, struct error *error);

/* Fills an initialised, empty profile from untrusted bytes; `name` is for messages. After a
 * failure the profile is fit only for profile_deinit(). Its events keep a reference to `file`. */
bool heap_file_parse(struct profile *profile, GBytes *file, const char *name, struct error *error);

#endif

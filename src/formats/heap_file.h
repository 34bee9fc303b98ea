/* The sealed recording, FILE.heap, to and from a profile. docs/formats.md has the layout. */
#ifndef FORMATS_HEAP_FILE_H
#define FORMATS_HEAP_FILE_H

#include "base/error.h"
#include "profile/profile.h"

/* Replaces `path` only once the new file is whole. */
bool heap_file_write(const struct profile *profile, const char *path, struct error *error);

/* Fills an initialised, empty profile from untrusted bytes; `name` is for messages. */
bool heap_file_parse(struct profile *profile, const uint8_t *bytes, size_t size, const char *name,
                     struct error *error);

#endif

/* A .heap file's events: optional sections of some thousand rows each, which are unpacked one at
 * a time and only when they are visited. */
#ifndef FORMATS_HEAP_EVENTS_H
#define FORMATS_HEAP_EVENTS_H

#include "formats/heap/columns.h"
#include "profile/profile.h"

/* Appends the profile's events as struct heap_section. Returns NULL, or a sentence that says why
 * some were left out. */
const char *heap_events_pack(GArray *sections, const struct profile *profile,
                             struct heap_strings *strings);

/* Gives a checked profile its `events`, if the file has any. False if the summary is damaged. */
bool heap_events_attach(struct profile *profile, const GArray *sections, GPtrArray *strings,
                        const char *name);

#endif

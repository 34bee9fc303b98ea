/* The envelope of a .heap file: a header, a directory, and sections that are compressed and
 * checksummed one by one. It knows nothing of what the sections hold. */
#ifndef FORMATS_HEAP_CONTAINER_H
#define FORMATS_HEAP_CONTAINER_H

#include "base/error.h"
#include "base/reader.h"

#include <glib.h>
#include <stdint.h>

enum {
    HEAP_VERSION = 1,
    HEAP_TAG_SIZE = 4,
    HEAP_MAX_SECTION_BYTES = 1 << 30,
    /* A section unpacks to at most this many times its stored size, so that a small file cannot
     * ask for much memory. What compresses better is padded. */
    HEAP_MAX_EXPANSION = 128,
};

struct heap_section {
    char tag[HEAP_TAG_SIZE + 1];
    bool required; /* A reader that does not know the tag must refuse the file. */
    GBytes *stored;
};

/* An empty array of struct heap_section, which owns their `stored`. */
GArray *heap_sections_create(void);
void heap_sections_add(GArray *sections, const char *tag, bool required, GBytes *stored);

/* Returns NULL if `size` is past HEAP_MAX_SECTION_BYTES. */
GBytes *heap_compress(const void *content, size_t size);
/* The same, for content that lies in one or more parts. */
GBytes *heap_compress_parts(const struct reader *parts, size_t count);
/* Returns NULL if the bytes are damaged or past a limit. */
GBytes *heap_decompress(GBytes *stored);

GBytes *heap_container_join(const GArray *sections);
/* Lists a file's sections, which share its bytes, or returns NULL. */
GArray *heap_container_split(GBytes *whole, const char *name, struct error *error);

/* Says that the file is damaged, and returns false. */
bool heap_damaged(struct error *error, const char *name, const char *fault);

#endif

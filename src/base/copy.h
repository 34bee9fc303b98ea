/* Copies memory, which GLib does safely only from 2.68 on. */
#ifndef BASE_COPY_H
#define BASE_COPY_H

#include <glib.h>

/* For g_free(). */
static inline void *copy_of(const void *bytes, size_t size)
{
    return size ? memcpy(g_malloc(size), bytes, size) : NULL;
}

#endif

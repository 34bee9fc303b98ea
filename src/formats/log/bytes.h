/* A log's bytes, from a file or a pipe, unpacked if they are gzip or zstd. */
#ifndef FORMATS_LOG_BYTES_H
#define FORMATS_LOG_BYTES_H

#include "base/error.h"

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* Its members must outlive whatever reads from it. */
struct log_origin {
    int fd;
    const char *name; /* For messages. */
    bool is_file;     /* It is read from its start, up to `size`, and can be read again. */
    uint64_t size;
    const uint8_t *head; /* The few bytes that were already taken from a pipe. */
    size_t head_size;
    GBytes *tail; /* What follows a file's `size` bytes, or NULL. */
};

struct log_bytes;

struct log_bytes *log_bytes_create(const struct log_origin *origin);
void log_bytes_destroy(struct log_bytes *bytes);

/* Sets `size` to the bytes stored, which is zero only at the end. */
bool log_bytes_read(struct log_bytes *bytes, char *buffer, size_t room, size_t *size,
                    struct error *error);

/* At the end: whether the packed data stopped short. */
bool log_bytes_were_cut(const struct log_bytes *bytes);

#endif

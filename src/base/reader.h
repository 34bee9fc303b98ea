/* A bounds-checked cursor over untrusted bytes, which it borrows. Integers are little-endian.
 *
 * Failure is sticky, and a failed read gives zero or NULL: decode a whole record, then test
 * `failed` once.
 */
#ifndef BASE_READER_H
#define BASE_READER_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VARINT_MAX_BYTES = 10 };

struct reader {
    const uint8_t *bytes;
    size_t size, offset;
    bool failed;
};

static inline size_t reader_left(const struct reader *reader)
{
    return reader->failed ? 0 : reader->size - reader->offset;
}

/* Whether every byte was read, and no more. */
static inline bool reader_finished(const struct reader *reader)
{
    return !reader->failed && reader->offset == reader->size;
}

static inline const uint8_t *reader_take(struct reader *reader, uint64_t count)
{
    /* Subtracting cannot wrap, as offset + count could. */
    if (reader->failed || count > reader->size - reader->offset) {
        reader->failed = true;
        return NULL;
    }
    const uint8_t *start = reader->bytes + reader->offset;
    reader->offset += count;
    return start;
}

/* The next `count` bytes, as a reader of their own. */
struct reader reader_slice(struct reader *reader, uint64_t count);

/* A number of `size` bytes. */
static inline uint64_t reader_sized(struct reader *reader, size_t size)
{
    const uint8_t *bytes = reader_take(reader, size);
    uint64_t value = 0;
    while (bytes && size-- > 0)
        value = value << 8 | bytes[size];
    return value;
}

uint32_t reader_u32(struct reader *reader);
uint64_t reader_u64(struct reader *reader);

/* Unsigned LEB128. A value past 64 bits is a failure. */
uint64_t reader_varint(struct reader *reader);
void reader_varints(struct reader *reader, uint64_t *values, size_t count);

/* Signed LEB128, modulo 2^64. */
uint64_t reader_signed_varint(struct reader *reader);

/* The length that starts a table of DWARF's, which also tells how wide the offsets in it are. */
uint64_t reader_dwarf_length(struct reader *reader, uint8_t *offset_size);

/* NUL-terminated, and left in place. */
const char *reader_string(struct reader *reader);

static inline struct reader reader_of(GBytes *bytes)
{
    return (struct reader){g_bytes_get_data(bytes, NULL), .size = g_bytes_get_size(bytes)};
}

#endif

#include "base/reader.h"

#include <string.h>

struct reader reader_slice(struct reader *reader, uint64_t count)
{
    const uint8_t *start = reader_take(reader, count);
    return (struct reader){start, reader->failed ? 0 : count, 0, reader->failed};
}

uint32_t reader_u32(struct reader *reader)
{
    return (uint32_t)reader_sized(reader, sizeof(uint32_t));
}

uint64_t reader_u64(struct reader *reader)
{
    return reader_sized(reader, sizeof(uint64_t));
}

static inline uint64_t next_varint(struct reader *reader)
{
    size_t end = reader->failed ? 0 : reader->size;
    if (__builtin_expect(reader->offset < end && reader->bytes[reader->offset] < 0x80, 1))
        return reader->bytes[reader->offset++];
    uint64_t value = 0;
    for (unsigned shift = 0; reader->offset < end; shift += 7) {
        uint8_t byte = reader->bytes[reader->offset++];
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

uint64_t reader_varint(struct reader *reader)
{
    return next_varint(reader);
}

void reader_varints(struct reader *reader, uint64_t *values, size_t count)
{
    /* A copy cannot alias `values`, so it stays in registers. */
    struct reader cursor = *reader;
    for (size_t i = 0; i < count; i++)
        values[i] = next_varint(&cursor);
    *reader = cursor;
}

uint64_t reader_signed_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 7; shift < 64 + 7; shift += 7) {
        uint64_t byte = reader_sized(reader, 1);
        value |= (byte & 0x7f) << (shift - 7);
        if (!(byte & 0x80))
            return (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    reader->failed = true;
    return 0;
}

uint64_t reader_dwarf_length(struct reader *reader, uint8_t *offset_size)
{
    uint32_t length = reader_u32(reader);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? reader_u64(reader) : length;
}

const char *reader_string(struct reader *reader)
{
    size_t left = reader_left(reader);
    size_t length = left ? strnlen((const char *)reader->bytes + reader->offset, left) : 0;
    return (const char *)reader_take(reader, length + 1);
}

#include "formats/log/bytes.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { MAGIC_SIZE = 4, PACKED_BUFFER = 1 << 16, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

enum packing { PACKING_UNKNOWN, PACKING_NONE, PACKING_GZIP, PACKING_ZSTD };

struct log_bytes {
    struct log_origin origin;
    uint64_t offset;
    enum packing packing;
    bool within_frame;
    z_stream gzip;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* What of `buffer` is filled, and used. */
    uint8_t buffer[PACKED_BUFFER];
};

struct log_bytes *log_bytes_create(const struct log_origin *origin)
{
    struct log_bytes *bytes = g_new0(struct log_bytes, 1);
    bytes->origin = *origin;
    bytes->packed = (ZSTD_inBuffer){bytes->buffer, origin->head_size, 0};
    if (origin->head_size)
        memcpy(bytes->buffer, origin->head, origin->head_size);
    return bytes;
}

void log_bytes_destroy(struct log_bytes *bytes)
{
    if (!bytes)
        return;
    inflateEnd(&bytes->gzip);
    ZSTD_freeDStream(bytes->zstd);
    g_free(bytes);
}

static size_t read_tail(struct log_bytes *bytes, void *buffer, size_t room)
{
    size_t size = 0, done = bytes->offset - bytes->origin.size;
    const char *tail = g_bytes_get_data(bytes->origin.tail, &size);
    size = MIN(room, size - done);
    memcpy(buffer, tail + done, size);
    bytes->offset += size;
    return size;
}

static bool read_raw(struct log_bytes *bytes, void *buffer, size_t room, size_t *size,
                     struct error *error)
{
    const struct log_origin *origin = &bytes->origin;
    if (origin->tail && bytes->offset >= origin->size) {
        *size = read_tail(bytes, buffer, room);
        return true;
    }
    if (origin->is_file)
        room = MIN(room, origin->size - bytes->offset);
    ssize_t count =
        TEMP_FAILURE_RETRY(origin->is_file ? pread(origin->fd, buffer, room, (off_t)bytes->offset)
                                           : read(origin->fd, buffer, room));
    if (count < 0)
        return error_set(error, "%s: cannot read: %s", origin->name, strerror(errno));
    bytes->offset += count;
    *size = count;
    return true;
}

static bool is_zstd(const uint8_t *magic)
{
    uint32_t number;
    memcpy(&number, magic, sizeof number);
    number = GUINT32_FROM_LE(number);
    return number == ZSTD_MAGICNUMBER ||
           (number & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static bool detect_packing(struct log_bytes *bytes, struct error *error)
{
    ZSTD_inBuffer *packed = &bytes->packed;
    for (size_t size = 1; size > 0 && packed->size < MAGIC_SIZE; packed->size += size)
        if (!read_raw(bytes, bytes->buffer + packed->size, MAGIC_SIZE, &size, error))
            return false;
    bytes->packing = PACKING_NONE;
    if (memcmp(bytes->buffer, "\x1f\x8b", 2) == 0) {
        bytes->packing = PACKING_GZIP;
        if (inflateInit2(&bytes->gzip, GZIP_WINDOW_BITS) != Z_OK)
            g_error("out of memory");
    } else if (is_zstd(bytes->buffer)) {
        bytes->packing = PACKING_ZSTD;
        if (!(bytes->zstd = ZSTD_createDStream()))
            g_error("out of memory");
    }
    return true;
}

/* Each returns what is wrong with the data, or NULL. */
static const char *unpack_gzip(struct log_bytes *bytes, ZSTD_outBuffer *out)
{
    z_stream *stream = &bytes->gzip;
    stream->next_in = bytes->buffer + bytes->packed.pos;
    stream->avail_in = bytes->packed.size - bytes->packed.pos;
    stream->next_out = out->dst;
    stream->avail_out = out->size;
    int status = inflate(stream, Z_NO_FLUSH);
    bytes->packed.pos = bytes->packed.size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    bytes->within_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(stream); /* Files that were joined have several members. */
    if (status == Z_OK || status == Z_BUF_ERROR)
        return NULL;
    return stream->msg ? stream->msg : zError(status);
}

static const char *unpack_zstd(struct log_bytes *bytes, ZSTD_outBuffer *out)
{
    size_t status = ZSTD_decompressStream(bytes->zstd, out, &bytes->packed);
    bytes->within_frame = status != 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static bool unpack(struct log_bytes *bytes, ZSTD_outBuffer *out, struct error *error)
{
    ZSTD_inBuffer *packed = &bytes->packed;
    for (bool at_end = false; out->pos == 0 && !at_end;) {
        if (packed->pos == packed->size) {
            packed->pos = 0;
            if (!read_raw(bytes, bytes->buffer, sizeof bytes->buffer, &packed->size, error))
                return false;
            at_end = packed->size == 0;
        }
        if (at_end && !bytes->within_frame)
            break;
        const char *fault =
            bytes->packing == PACKING_GZIP ? unpack_gzip(bytes, out) : unpack_zstd(bytes, out);
        if (fault)
            return error_set(error, "%s: cannot decompress: %s", bytes->origin.name, fault);
    }
    return true;
}

bool log_bytes_read(struct log_bytes *bytes, char *buffer, size_t room, size_t *size,
                    struct error *error)
{
    if (bytes->packing == PACKING_UNKNOWN && !detect_packing(bytes, error))
        return false;
    if (bytes->packing != PACKING_NONE) {
        ZSTD_outBuffer out = {buffer, room, 0};
        bool unpacked = unpack(bytes, &out, error);
        *size = out.pos;
        return unpacked;
    }
    ZSTD_inBuffer *head = &bytes->packed;
    *size = MIN(room, head->size - head->pos);
    memcpy(buffer, bytes->buffer + head->pos, *size);
    head->pos += *size;
    return *size > 0 || read_raw(bytes, buffer, room, size, error);
}

bool log_bytes_were_cut(const struct log_bytes *bytes)
{
    return bytes->within_frame;
}

#include "formats/log/scan.h"

#include "base/cleanup.h"

enum { OPENING_BYTES = 4096 }; /* Kept to say what a refused file is. */

struct line_reader {
    struct log_decoder *decoder;
    struct log_bytes *bytes;
    char *buffer;
    size_t kept;      /* The start of a line, at the start of the buffer. */
    bool overflowing; /* The present line is too long. */
    uint64_t total;
    char opening[OPENING_BYTES];
};

static void line_reader_deinit(struct line_reader *reader)
{
    log_bytes_destroy(reader->bytes);
    g_free(reader->buffer);
}

static void take_lines(struct line_reader *reader, size_t added)
{
    const char *start = reader->buffer;
    const char *end = start + reader->kept + added;
    const char *newline = memchr(start + reader->kept, '\n', added);
    if (newline && reader->overflowing) {
        reader->overflowing = false;
        start = newline + 1;
        newline = memchr(start, '\n', end - start);
    }
    while (newline && !reader->decoder->stopped) {
        log_decoder_line(reader->decoder, (struct span){start, newline});
        start = newline + 1;
        newline = memchr(start, '\n', end - start);
    }
    if (end - start > LOG_LONGEST_LINE && !reader->overflowing) {
        reader->overflowing = true;
        log_decoder_skip_long_line(reader->decoder);
    }
    reader->kept = reader->overflowing ? 0 : end - start;
    if (start != reader->buffer)
        memmove(reader->buffer, start, reader->kept);
}

static bool refuse(const struct line_reader *reader, const char *name, struct error *error)
{
    const char *opening = reader->opening;
    if (memcmp(opening, "\xff\xfe", 2) == 0 || memcmp(opening, "\xfe\xff", 2) == 0)
        return error_set(error, "%s: is UTF-16; convert it with iconv -f UTF-16 -t UTF-8", name);
    if (memcmp(opening, "\x89H", 2) == 0)
        return error_set(error, "%s: is a compressed .heap file; decompress it first", name);
    if (!memchr(opening, '\n', OPENING_BYTES) && memchr(opening, '\r', OPENING_BYTES) &&
        memmem(opening, OPENING_BYTES, "0x", 2))
        return error_set(error, "%s: its lines end in CR alone; convert it with tr '\\r' '\\n'",
                         name);
    return error_set(error, "%s: not a heapledger recording, an mtrace log or a libmtrace log",
                     name);
}

bool log_scan(const struct log_origin *origin, struct log_decoder *decoder, struct error *error)
{
    CLEANUP(line_reader_deinit)
    struct line_reader reader = {
        decoder, log_bytes_create(origin), g_malloc(LOG_LONGEST_LINE + 1), 0, false, 0, {0}};
    for (size_t added = 1; added > 0 && !decoder->stopped; reader.total += added) {
        if (decoder->dialect == LOG_EMPTY && reader.total > LOG_LONGEST_PREAMBLE)
            return refuse(&reader, origin->name, error);
        if (!log_bytes_read(reader.bytes, reader.buffer + reader.kept,
                            LOG_LONGEST_LINE + 1 - reader.kept, &added, error))
            return false;
        if (reader.total < OPENING_BYTES)
            memcpy(reader.opening + reader.total, reader.buffer + reader.kept,
                   MIN(added, OPENING_BYTES - reader.total));
        take_lines(&reader, added);
    }
    if (decoder->stopped)
        return true;
    if (decoder->lines == 0 && reader.kept > 1 && memchr(reader.buffer, '\r', reader.kept - 1))
        return refuse(&reader, origin->name, error);
    log_decoder_finish(decoder, (struct span){reader.buffer, reader.buffer + reader.kept});
    decoder->cut = decoder->cut || log_bytes_were_cut(reader.bytes);
    return decoder->dialect != LOG_EMPTY || decoder->foreign.count + decoder->too_long.count == 0 ||
           refuse(&reader, origin->name, error);
}

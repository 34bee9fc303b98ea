#include "symbols/units/sparse_inflate.h"

#include "symbols/elf_file.h"

#include <sys/mman.h>
#define ZLIB_CONST
#include <zlib.h>

/* A decoder's state takes 40 KiB. */
enum { PIECE = 256 << 10, SCRATCH = 64 << 10 };

struct sparse_inflate {
    struct reader packed;
    uint8_t *bytes; /* Only the pages that are written take memory. */
    size_t size;
    size_t reached; /* How many pieces have a decoder. */
    /* Each stands where the filled part of its piece ends. zlib does not let them move. */
    z_stream decoders[];
};

struct sparse_inflate *sparse_inflate_create(struct reader packed, size_t size)
{
    if (packed.size > UINT_MAX)
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, size, MADV_NOHUGEPAGE);
    struct sparse_inflate *sparse =
        g_malloc0(sizeof *sparse + (size / PIECE + 1) * sizeof *sparse->decoders);
    *sparse = (struct sparse_inflate){packed, bytes, size, .reached = 1};
    z_stream *first = &sparse->decoders[0];
    *first = (z_stream){.next_in = packed.bytes, .avail_in = packed.size};
    if (inflateInit(first) == Z_OK && inflateValidate(first, false) == Z_OK)
        return sparse;
    sparse_inflate_destroy(sparse);
    return NULL;
}

void sparse_inflate_destroy(struct sparse_inflate *sparse)
{
    if (!sparse)
        return;
    for (size_t i = 0; i < sparse->reached; i++)
        inflateEnd(&sparse->decoders[i]);
    munmap(sparse->bytes, sparse->size);
    g_free(sparse);
}

static bool decode(z_stream *decoder, uint8_t *target, size_t size)
{
    decoder->next_out = target;
    decoder->avail_out = size;
    int result = inflate(decoder, Z_SYNC_FLUSH);
    return (result == Z_OK || result == Z_STREAM_END) && decoder->avail_out == 0;
}

static void release_input(const struct sparse_inflate *sparse)
{
    elf_file_drop_part(sparse->packed.bytes, sparse->packed.size);
}

static bool reach_next_piece(struct sparse_inflate *sparse)
{
    z_stream *decoder = &sparse->decoders[sparse->reached];
    if (inflateCopy(decoder, decoder - 1) != Z_OK)
        return false;
    g_autofree uint8_t *scratch = g_malloc(SCRATCH);
    bool sound = true;
    for (size_t start = sparse->reached * PIECE; sound && decoder->total_out < start;)
        sound = decode(decoder, scratch, MIN(start - decoder->total_out, SCRATCH));
    release_input(sparse);
    if (sound)
        sparse->reached++;
    else
        inflateEnd(decoder);
    return sound;
}

static bool fill_piece(struct sparse_inflate *sparse, size_t piece, size_t end)
{
    while (sparse->reached <= piece)
        if (!reach_next_piece(sparse))
            return false;
    z_stream *decoder = &sparse->decoders[piece];
    if (decoder->total_out >= end)
        return true;
    bool sound = decode(decoder, sparse->bytes + decoder->total_out, end - decoder->total_out);
    release_input(sparse);
    return sound;
}

struct reader sparse_inflate_all(const struct sparse_inflate *sparse)
{
    return (struct reader){sparse->bytes, .size = sparse->size};
}

struct reader sparse_inflate_read(struct sparse_inflate *sparse, uint64_t offset, uint64_t size)
{
    struct reader all = sparse_inflate_all(sparse);
    reader_take(&all, offset);
    struct reader part = reader_slice(&all, size);
    for (size_t piece = offset / PIECE; !part.failed && piece * PIECE < offset + size; piece++)
        part.failed = !fill_piece(sparse, piece, MIN(offset + size, (piece + 1) * PIECE));
    return part;
}

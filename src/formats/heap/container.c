#include "formats/heap/container.h"

#include "base/out_of_memory.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

/* As in PNG, the last three bytes reveal a transfer that took the file for text. */
static const uint8_t MAGIC[] = {0x89, 'H', 'E', 'A', 'P', '\r', '\n', 0x1a};

enum {
    MAGIC_NAME_SIZE = 5,
    FLAG_REQUIRED = 1 << 0,
    COMPRESSION_LEVEL = 1,
    /* From RFC 8878, section 3.1.1.1.1. */
    FRAME_DESCRIPTOR_OFFSET = 4,
    FRAME_HAS_CHECKSUM = 1 << 2,
};

static void section_clear(void *section)
{
    g_bytes_unref(((struct heap_section *)section)->stored);
}

GArray *heap_sections_create(void)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(struct heap_section));
    g_array_set_clear_func(sections, section_clear);
    return sections;
}

void heap_sections_add(GArray *sections, const char *tag, bool required, GBytes *stored)
{
    struct heap_section section = {.required = required, .stored = stored};
    g_strlcpy(section.tag, tag, sizeof section.tag);
    g_array_append_val(sections, section);
}

GBytes *heap_compress(const void *content, size_t size)
{
    return heap_compress_parts(&(struct reader){content, .size = size}, 1);
}

GBytes *heap_compress_parts(const struct reader *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    if (size > HEAP_MAX_SECTION_BYTES)
        return NULL;
    size_t capacity = ZSTD_compressBound(size);
    uint8_t *stored = g_malloc(capacity);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        out_of_memory();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(context, size);
    ZSTD_outBuffer frame = {stored, capacity, 0};
    for (size_t i = 0; i < count; i++) {
        ZSTD_inBuffer part = {parts[i].bytes, parts[i].size, 0};
        /* With room for the worst case, one call takes all, and only memory can be lacking. */
        if (ZSTD_isError(ZSTD_compressStream2(context, &frame, &part,
                                              i + 1 < count ? ZSTD_e_continue : ZSTD_e_end)))
            out_of_memory();
    }
    ZSTD_freeCCtx(context);

    size_t frame_size = frame.pos;
    size_t padded_size = MAX(frame_size, size / HEAP_MAX_EXPANSION + 1);
    memset(stored + frame_size, 0, padded_size - frame_size);
    return g_bytes_new_take(g_realloc(stored, padded_size), padded_size);
}

static bool is_padding(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i])
            return false;
    return true;
}

GBytes *heap_decompress(GBytes *stored)
{
    size_t stored_size = 0;
    const uint8_t *frame = g_bytes_get_data(stored, &stored_size);
    if (reader_u32(&(struct reader){.bytes = frame, .size = stored_size}) != ZSTD_MAGICNUMBER)
        return NULL;
    size_t frame_size = ZSTD_findFrameCompressedSize(frame, stored_size);
    if (ZSTD_isError(frame_size) || !(frame[FRAME_DESCRIPTOR_OFFSET] & FRAME_HAS_CHECKSUM) ||
        !is_padding(frame + frame_size, stored_size - frame_size))
        return NULL;

    /* The codes for an unknown or unreadable size are huge, and fail here too. */
    uint64_t size = ZSTD_getFrameContentSize(frame, frame_size);
    if (size > HEAP_MAX_SECTION_BYTES || size > (uint64_t)stored_size * HEAP_MAX_EXPANSION)
        return NULL;
    g_autofree uint8_t *content = g_malloc(size + 1);
    size_t result = ZSTD_decompress(content, size, frame, frame_size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        out_of_memory();
    if (result != size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&content), size);
}

static void append_integer(GString *out, uint64_t value, size_t size)
{
    uint64_t little = GUINT64_TO_LE(value);
    g_string_append_len(out, (const char *)&little, (gssize)size);
}

static void append_bytes(GString *out, GBytes *bytes)
{
    g_string_append_len(out, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

GBytes *heap_container_join(const GArray *sections)
{
    g_autoptr(GString) entries = g_string_new(NULL);
    for (guint i = 0; i < sections->len; i++) {
        const struct heap_section *section = &g_array_index(sections, struct heap_section, i);
        g_string_append_len(entries, section->tag, HEAP_TAG_SIZE);
        append_integer(entries, section->required ? FLAG_REQUIRED : 0, sizeof(uint32_t));
        append_integer(entries, g_bytes_get_size(section->stored), sizeof(uint64_t));
    }
    g_autoptr(GBytes) directory = heap_compress(entries->str, entries->len);

    GString *file = g_string_new_len((const char *)MAGIC, sizeof MAGIC);
    append_integer(file, HEAP_VERSION, sizeof(uint32_t));
    append_integer(file, g_bytes_get_size(directory), sizeof(uint32_t));
    append_bytes(file, directory);
    for (guint i = 0; i < sections->len; i++)
        append_bytes(file, g_array_index(sections, struct heap_section, i).stored);
    return g_string_free_to_bytes(file);
}

bool heap_damaged(struct error *error, const char *name, const char *fault)
{
    return error_set(error, "%s: the recording is damaged: %s", name, fault);
}

static bool truncated(const struct reader *file, const char *name, struct error *error)
{
    return error_set(error,
                     "%s: the recording is truncated: it ends after %zu byte%s; copy it again",
                     name, file->size, file->size == 1 ? "" : "s");
}

static bool read_header(struct reader *file, const char *name, struct error *error)
{
    if (!file->size)
        return error_set(error, "%s: the file is empty, so it is not a recording", name);
    if (memcmp(file->bytes, MAGIC, MIN(file->size, MAGIC_NAME_SIZE)) != 0)
        return error_set(error, "%s: not a heapledger recording", name);
    if (memcmp(file->bytes, MAGIC, MIN(file->size, sizeof MAGIC)) != 0)
        return heap_damaged(error, name, "it seems to have been copied as text, not as binary");

    reader_take(file, sizeof MAGIC);
    uint32_t version = reader_u32(file);
    if (file->failed)
        return truncated(file, name, error);
    if (version > HEAP_VERSION)
        return error_set(error,
                         "%s: written by a newer heapledger (format %u; this one reads up to %d); "
                         "upgrade to read it",
                         name, version, HEAP_VERSION);
    return version || heap_damaged(error, name, "its format version is zero");
}

static GBytes *take_bytes(GBytes *whole, struct reader *file, uint64_t size)
{
    size_t offset = file->offset;
    return reader_take(file, size) ? g_bytes_new_from_bytes(whole, offset, size) : NULL;
}

static bool read_sections(GBytes *whole, struct reader *file, GArray *sections, const char *name,
                          struct error *error)
{
    g_autoptr(GBytes) stored = take_bytes(whole, file, reader_u32(file));
    if (file->failed)
        return truncated(file, name, error);
    g_autoptr(GBytes) directory = heap_decompress(stored);
    if (!directory)
        return heap_damaged(error, name, "its directory is corrupt");

    struct reader entries = reader_of(directory);
    while (reader_left(&entries)) {
        const uint8_t *tag = reader_take(&entries, HEAP_TAG_SIZE);
        struct heap_section section = {.required = reader_u32(&entries) & FLAG_REQUIRED};
        uint64_t size = reader_u64(&entries);
        if (entries.failed || !size)
            return heap_damaged(error, name, "its directory is malformed");
        /* Tags appear in messages. */
        for (size_t i = 0; i < HEAP_TAG_SIZE; i++)
            section.tag[i] = (char)(g_ascii_isalnum(tag[i]) ? tag[i] : '?');
        section.stored = take_bytes(whole, file, size);
        g_array_append_val(sections, section);
        if (file->failed)
            return truncated(file, name, error);
    }
    return reader_finished(file) || heap_damaged(error, name, "other data follows its end");
}

GArray *heap_container_split(GBytes *whole, const char *name, struct error *error)
{
    struct reader file = reader_of(whole);
    g_autoptr(GArray) sections = heap_sections_create();
    if (!read_header(&file, name, error) || !read_sections(whole, &file, sections, name, error))
        return NULL;
    return g_steal_pointer(&sections);
}

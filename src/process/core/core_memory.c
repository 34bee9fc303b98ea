#include "process/core/core_memory.h"

#include "base/compare.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096 };

struct extent {
    struct span span;
    enum { DUMPED, ZEROS, FROM_FILE } kind;
    uint64_t offset;   /* In the core. */
    const char *bytes; /* In a module's file. */
};

static const struct extent *end_of(const GArray *extents)
{
    return extents->len ? &g_array_index(extents, struct extent, extents->len) : NULL;
}

/* The first that ends after the address, or end_of(). */
static const struct extent *extent_from(const GArray *extents, uint64_t address)
{
    guint low = 0;
    for (guint high = extents->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(extents, struct extent, middle).span.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return extents->len ? &g_array_index(extents, struct extent, low) : NULL;
}

/* A mapping of the core would count as this process's memory, and fault if the file shrank. */
static bool read_dumped(int fd, char *copy, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, copy + done, size - done, (off_t)(offset + done));
        if (got <= 0) {
            memset(copy + done, 0, size - done);
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

static bool read_memory(const struct memory_source *source, uint64_t address, void *copy,
                        size_t size)
{
    const struct core_memory *memory = (const struct core_memory *)source;
    struct span wanted = {address, address + MIN(size, UINT64_MAX - address)};
    size_t done = 0;
    bool whole = true;
    for (const struct extent *extent = extent_from(memory->extents, address);
         size && extent != end_of(memory->extents) && extent->span.start < wanted.end; extent++) {
        struct span part = span_within(extent->span, wanted);
        size_t at = part.start - address, length = part.end - part.start;
        uint64_t skipped = part.start - extent->span.start;
        whole &= at == done;
        memset((char *)copy + done, 0, at - done);
        if (extent->kind == DUMPED)
            whole &= read_dumped(memory->fd, (char *)copy + at, length, extent->offset + skipped);
        else if (extent->kind == FROM_FILE)
            memcpy((char *)copy + at, extent->bytes + skipped, length);
        else
            memset((char *)copy + at, 0, length);
        done = at + length;
    }
    if (done < size)
        memset((char *)copy + done, 0, size - done);
    return whole && done == size;
}

static void add_touched(const struct memory_source *source, struct span span, GArray *parts)
{
    const GArray *extents = ((const struct core_memory *)source)->extents;
    for (const struct extent *extent = extent_from(extents, span.start);
         extent != end_of(extents) && extent->span.start < span.end; extent++)
        if (extent->kind == DUMPED)
            spans_append(parts, span_within(extent->span, span));
}

static void destroy(struct memory_source *source)
{
    struct core_memory *memory = (struct core_memory *)source;
    close(memory->fd);
    g_array_unref(memory->extents);
    g_ptr_array_unref(memory->files);
    g_free(memory);
}

struct core_memory *core_memory_create(int fd)
{
    struct core_memory *memory = g_new(struct core_memory, 1);
    *memory = (struct core_memory){
        .source = {read_memory, add_touched, destroy},
        .fd = fd,
        .extents = g_array_new(FALSE, FALSE, sizeof(struct extent)),
        .files = g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref),
    };
    return memory;
}

static void add(struct core_memory *memory, struct extent extent)
{
    if (extent.span.start < extent.span.end)
        g_array_append_val(memory->extents, extent);
}

/* Finding the end of the data takes time in proportion to it, so the answer is kept. */
static void find_data(struct core_memory *memory, uint64_t offset)
{
    if (offset >= memory->hole.start && offset < memory->data.end)
        return;
    off_t start = lseek(memory->fd, (off_t)offset, SEEK_DATA);
    uint64_t data = start >= 0 ? (uint64_t)start : errno == ENXIO ? UINT64_MAX : offset;
    off_t end = start >= 0 ? lseek(memory->fd, start, SEEK_HOLE) : -1;
    memory->hole = (struct span){offset, data};
    memory->data = (struct span){data, end > start ? (uint64_t)end : UINT64_MAX};
}

/* The kernel leaves a hole in the file for each page that was never touched. */
void core_memory_add_dumped(struct core_memory *memory, struct span span, uint64_t offset)
{
    while (span.start < span.end) {
        find_data(memory, offset);
        uint64_t zeros = excess(memory->hole.end, offset) / SMALLEST_PAGE * SMALLEST_PAGE;
        uint64_t size = MIN(zeros ? zeros : memory->data.end - offset, span.end - span.start);
        size = MIN(size + -size % SMALLEST_PAGE, span.end - span.start);
        add(memory, (struct extent){
                        {span.start, span.start + size}, zeros ? ZEROS : DUMPED, .offset = offset});
        span.start += size;
        offset += size;
    }
}

void core_memory_add_zeros(struct core_memory *memory, struct span span)
{
    add(memory, (struct extent){span, .kind = ZEROS});
}

void core_memory_add_file(struct core_memory *memory, struct span span, GMappedFile *file,
                          uint64_t offset)
{
    uint64_t size = MIN(excess(g_mapped_file_get_length(file), offset), span.end - span.start);
    if (!size)
        return;
    g_ptr_array_add(memory->files, g_mapped_file_ref(file));
    add(memory, (struct extent){{span.start, span.start + size},
                                FROM_FILE,
                                .bytes = g_mapped_file_get_contents(file) + offset});
    core_memory_add_zeros(memory, (struct span){span.start + size, span.end});
}

void core_memory_sort(struct core_memory *memory)
{
    g_array_sort(memory->extents, compare_leading_numbers);
}

#include "formats/ledger/file.h"

#include "base/file_tests.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LARGEST_PID = 1 << 22 };

void ledger_file_init(struct ledger_file *file, int fd)
{
    uint64_t interval = 0;
    bool sampled = pread(fd, &interval, sizeof interval,
                         offsetof(struct ledger_header, sample_interval)) > 0 &&
                   interval;
    *file = (struct ledger_file){fd, UINT64_MAX, g_hash_table_new(NULL, NULL), sampled};
    /* Reading ahead would fill the page cache with the zeros of holes. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
}

void ledger_file_deinit(struct ledger_file *file)
{
    g_clear_pointer(&file->listed, g_hash_table_unref);
}

void ledger_file_hold(int fd)
{
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
}

static bool copy_out(const struct ledger_file *file, uint64_t offset, void *copy, size_t size)
{
    bool whole = offset <= INT64_MAX && pread(file->fd, copy, size, (off_t)offset) == (ssize_t)size;
    /* Pairs with the recorder's release stores: what a copied count publishes is read later. */
    atomic_thread_fence(memory_order_acquire);
    return whole;
}

bool ledger_file_header(const struct ledger_file *file, struct ledger_header *header,
                        const char *name, struct error *error)
{
    if (!copy_out(file, 0, header, sizeof *header))
        return error_set(error, "%s: the ledger is cut short", name);
    if (header->magic != LEDGER_MAGIC)
        return error_set(error, "%s: not a heapledger ledger, or its start is damaged", name);
    if (header->version != LEDGER_VERSION)
        return error_set(error,
                         "%s: the ledger has version %u, and this heapledger reads version %d; "
                         "use the heapledger that recorded it",
                         name, header->version, LEDGER_VERSION);
    return true;
}

bool ledger_file_list_images(struct ledger_file *file, GArray *offsets)
{
    uint32_t first = offsets->len;
    uint64_t offset = 0;
    bool sound = copy_out(file, offsetof(struct ledger_header, newest_image), &offset, 8);
    while (sound && offset && g_hash_table_add(file->listed, GSIZE_TO_POINTER(offset))) {
        uint64_t previous = 0;
        sound = offset >= sizeof(struct ledger_header) &&
                copy_out(file, offset + offsetof(struct ledger_image, previous), &previous, 8);
        if (sound)
            g_array_append_val(offsets, offset);
        offset = previous;
    }
    uint64_t *all = (uint64_t *)offsets->data;
    for (uint32_t i = first; i < offsets->len; i++)
        sound = sound && all[i] != offset; /* Otherwise the list is a ring. */
    for (uint32_t low = first, high = offsets->len; low + 1 < high; low++, high--) {
        uint64_t newer = all[low];
        all[low] = all[high - 1];
        all[high - 1] = newer;
    }
    return sound;
}

static bool copy_counts(const struct ledger_file *file, struct image *image)
{
    for (int kind = LEDGER_TABLE_KINDS - 1; kind >= 0; kind--) {
        uint64_t table = offsetof(struct ledger_image, tables) + kind * sizeof(struct ledger_table);
        if (!copy_out(file, image->offset + table + offsetof(struct ledger_table, count),
                      &image->counts[kind], sizeof image->counts[kind]))
            return false;
    }
    return true;
}

/* Counts only rise, so those that two copies agree on were true together. That usually spares
 * taking them one by one. */
static bool copy_image(const struct ledger_file *file, struct image *image,
                       struct ledger_image *raw)
{
    struct ledger_table before[LEDGER_TABLE_KINDS];
    if (!copy_out(file, image->offset + offsetof(struct ledger_image, tables), before,
                  sizeof before) ||
        !copy_out(file, image->offset, raw, sizeof *raw))
        return false;
    for (int kind = 0; kind < LEDGER_TABLE_KINDS; kind++) {
        image->counts[kind] = before[kind].count;
        if (before[kind].count != raw->tables[kind].count)
            return copy_counts(file, image) && copy_out(file, image->offset, raw, sizeof *raw);
    }
    return true;
}

bool ledger_file_image(const struct ledger_file *file, uint64_t offset, struct image *image)
{
    *image = (struct image){.offset = offset};
    struct ledger_image raw;
    if (!copy_image(file, image, &raw))
        return false;
    image->forked_from = raw.forked_from;
    image->start_ns = raw.start_ns;
    image->threads = raw.threads;
    image->first_event_segment = raw.first_event_segment;
    image->exiting = raw.hold.exiting != 0;
    image->paused = raw.paused != 0;
    image->began_exec = raw.hold.execs != 0;
    image->pid_namespace = raw.pid_namespace;
    image->load = raw.load;
    image->pid = raw.pid;
    image->parent_pid = raw.parent_pid;
    image->flags = raw.flags;
    image->losses = raw.losses;
    image->site_base = raw.site_base;
    image->executable = raw.executable;
    image->arguments = raw.arguments;
    image->allocator = raw.allocator;
    image->addresses = raw.addresses;
    image->python = raw.python;
    image->bad_free = raw.bad_free;
    for (int kind = 0; kind < LEDGER_TABLE_KINDS; kind++)
        image->first_segments[kind] = raw.tables[kind].first_segment;
    for (int space = 0; space < LEDGER_SPACES; space++)
        image->peak[space] = raw.peak[space];
    return image->pid > 0 && image->pid <= LARGEST_PID;
}

char *ledger_file_bytes(const struct ledger_file *file, struct ledger_bytes bytes, size_t limit)
{
    if (bytes.size > limit)
        return NULL;
    g_autofree char *copy = g_malloc(bytes.size + 1);
    copy[bytes.size] = '\0';
    if (bytes.size > 0 && !copy_out(file, bytes.offset, copy, bytes.size))
        return NULL;
    return g_steal_pointer(&copy);
}

struct table_cursor table_cursor_start(struct ledger_file *file, const struct image *image,
                                       enum ledger_table_kind kind, uint64_t skip)
{
    uint64_t count = image->counts[kind];
    return (struct table_cursor){.file = file,
                                 .kind = kind,
                                 .skip = skip,
                                 .remaining = count > skip ? count - skip : 0,
                                 .next_segment = image->first_segments[kind]};
}

uint64_t table_cursor_most_stored(const struct table_cursor *cursor)
{
    uint64_t space = file_space_taken(cursor->file->fd);
    return MIN(cursor->remaining, space / ledger_entry_size(cursor->kind));
}

static bool enter_next_segment(struct table_cursor *cursor)
{
    uint64_t offset = cursor->next_segment;
    struct ledger_segment segment;
    if (offset < sizeof(struct ledger_header) || offset == cursor->landmark ||
        cursor->file->budget < sizeof segment ||
        !copy_out(cursor->file, offset, &segment, sizeof segment))
        return false;
    cursor->file->budget -= sizeof segment;
    /* Brent's method: a ring comes back to a landmark that is moved ever more rarely. */
    cursor->segments_entered++;
    if ((cursor->segments_entered & (cursor->segments_entered - 1)) == 0)
        cursor->landmark = offset;

    uint64_t skipped = MIN(cursor->skip, segment.capacity);
    cursor->skip -= skipped;
    cursor->position = offset + sizeof segment + skipped * ledger_entry_size(cursor->kind);
    cursor->left_in_segment = segment.capacity - skipped;
    cursor->next_segment = segment.next;
    return true;
}

/* Only accounts can be all zeros many in a row, so elsewhere a wild count has led into a hole. */
static bool is_hole(enum ledger_table_kind kind, const char *batch, size_t size)
{
    return kind != LEDGER_ACCOUNTS && size > LEDGER_BATCH_BYTES / 2 && batch[0] == 0 &&
           memcmp(batch, batch + 1, size - 1) == 0;
}

size_t table_cursor_read(struct table_cursor *cursor, void *batch)
{
    while (!cursor->failed && cursor->remaining > 0 && cursor->left_in_segment == 0)
        cursor->failed = !enter_next_segment(cursor);
    if (cursor->failed || cursor->remaining == 0)
        return 0;

    size_t entry_size = ledger_entry_size(cursor->kind);
    size_t count = MIN(cursor->remaining, cursor->left_in_segment);
    count = MIN(count, LEDGER_BATCH_BYTES / entry_size);
    size_t size = count * entry_size;
    if (size > cursor->file->budget || !copy_out(cursor->file, cursor->position, batch, size) ||
        is_hole(cursor->kind, batch, size)) {
        cursor->failed = true;
        return 0;
    }
    cursor->file->budget -= size;
    cursor->position += size;
    cursor->left_in_segment -= count;
    cursor->remaining -= count;
    return count;
}

bool ledger_file_extend(struct ledger_file *file, const struct image *image,
                        enum ledger_table_kind kind, GArray *entries)
{
    struct table_cursor cursor = table_cursor_start(file, image, kind, entries->len);
    char batch[LEDGER_BATCH_BYTES];
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0;)
        g_array_append_vals(entries, batch, count);
    return !cursor.failed;
}

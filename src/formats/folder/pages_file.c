#include "formats/folder/pages_file.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "formats/ledger/stacks.h"

#define PAGES_MAGIC "HLPAGES1"
#define WITHDRAWN UINT64_MAX /* As a count. */

struct head {
    struct page_census census;
    uint64_t count;
};

struct record {
    struct head head;
    GArray *wastes;
};

static void record_destroy(gpointer data)
{
    g_array_unref(((struct record *)data)->wastes);
    g_free(data);
}

static uint64_t size_of(const struct record *record)
{
    return sizeof record->head + (record->wastes ? record->wastes->len * sizeof(struct waste) : 0);
}

static gpointer key_of(uint32_t number, enum waste_moment moment)
{
    return GSIZE_TO_POINTER((uint64_t)number << 32 | moment);
}

void pages_file_init(struct pages_file *file)
{
    *file = (struct pages_file){.records = g_hash_table_new_full(NULL, NULL, NULL, record_destroy),
                                .unsaved = g_byte_array_new()};
}

void pages_file_deinit(struct pages_file *file)
{
    g_clear_pointer(&file->records, g_hash_table_unref);
    g_clear_pointer(&file->unsaved, g_byte_array_unref);
}

static void keep(struct pages_file *file, const struct record *record)
{
    gpointer key = key_of(record->head.census.process.index, record->head.census.moment);
    const struct record *old = g_hash_table_lookup(file->records, key);
    file->needed -= old ? size_of(old) : 0;
    g_hash_table_remove(file->records, key);
    if (!record->wastes)
        return;
    struct record *copy = g_new(struct record, 1);
    *copy = (struct record){record->head, g_array_ref(record->wastes)};
    g_hash_table_insert(file->records, key, copy);
    file->needed += size_of(copy);
}

static void encode(GByteArray *bytes, const struct record *record)
{
    g_byte_array_append(bytes, (const guint8 *)&record->head, sizeof record->head);
    if (record->wastes && record->wastes->len)
        g_byte_array_append(bytes, (const guint8 *)record->wastes->data,
                            size_of(record) - sizeof record->head);
}

void pages_file_put(struct pages_file *file, const struct page_census *census, GArray *wastes)
{
    struct record record = {{*census, wastes ? wastes->len : WITHDRAWN}, wastes};
    keep(file, &record);
    encode(file->unsaved, &record);
}

static bool flush(struct pages_file *file, int folder_fd, bool afresh)
{
    CLEANUP(fd_close) int fd = folder_update_begin(folder_fd, FOLDER_PAGES, PAGES_MAGIC, afresh);
    g_autoptr(GByteArray) bytes = file->unsaved;
    file->unsaved = g_byte_array_new();
    bool whole = fd >= 0 && write(fd, bytes->data, bytes->len) == bytes->len &&
                 folder_update_end(folder_fd, FOLDER_PAGES, afresh);
    file->saved = !whole ? 0 : afresh ? bytes->len : file->saved + bytes->len;
    return whole;
}

void pages_file_rewrite(struct pages_file *file, int folder_fd)
{
    g_byte_array_set_size(file->unsaved, 0);
    GHashTableIter at;
    g_hash_table_iter_init(&at, file->records);
    for (gpointer record; g_hash_table_iter_next(&at, NULL, &record);)
        encode(file->unsaved, record);
    flush(file, folder_fd, true);
}

void pages_file_save(struct pages_file *file, int folder_fd)
{
    bool appends = file->saved && file->saved + file->unsaved->len <= 2 * file->needed;
    if (file->unsaved->len && !(appends && flush(file, folder_fd, false)))
        pages_file_rewrite(file, folder_fd);
}

const struct page_census *pages_file_get(const struct pages_file *file, uint32_t image,
                                         enum waste_moment moment)
{
    const struct record *record = g_hash_table_lookup(file->records, key_of(image + 1, moment));
    return record ? &record->head.census : NULL;
}

void pages_file_read(struct pages_file *file, int folder_fd)
{
    struct reader reader;
    G_GNUC_UNUSED g_autofree uint8_t *bytes =
        folder_file_load(folder_fd, FOLDER_PAGES, PAGES_MAGIC, &reader);
    for (struct head head; folder_file_take(&reader, &head, sizeof head);) {
        if (head.count != WITHDRAWN && head.count > reader_left(&reader) / sizeof(struct waste))
            return;
        /* The file may hold any byte where a bool is. */
        head.census.knows_pinned = *(const uint8_t *)&head.census.knows_pinned != 0;
        g_autoptr(GArray) wastes =
            head.count == WITHDRAWN ? NULL : g_array_new(FALSE, FALSE, sizeof(struct waste));
        if (wastes)
            g_array_append_vals(wastes, reader_take(&reader, head.count * sizeof(struct waste)),
                                head.count);
        keep(file, &(struct record){head, wastes});
    }
}

void pages_file_export(const struct pages_file *file, uint32_t image, struct process_id process,
                       const GArray *site_ids, struct profile *profile)
{
    for (enum waste_moment moment = 0; moment < WASTE_MOMENTS; moment++) {
        const struct record *record = g_hash_table_lookup(file->records, key_of(image + 1, moment));
        if (!record)
            continue;
        struct page_census census = record->head.census;
        census.process = process;
        profile_add_page_census(profile, census);
        for (guint i = 0; i < record->wastes->len; i++) {
            struct waste waste = g_array_index(record->wastes, struct waste, i);
            waste.site.index = id_map_get(site_ids, waste.site.index);
            waste.moment = moment;
            if (waste.site.index)
                profile_add_waste(profile, waste);
        }
    }
}

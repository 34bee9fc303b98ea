#include "formats/folder/history_file.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "formats/ledger/stacks.h"
#include "profile/ticks.h"

#define HISTORY_MAGIC "HLHISTO1"

void history_file_init(struct history_file *file)
{
    *file = (struct history_file){.images =
                                      g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                  .unsaved = g_array_new(FALSE, FALSE, sizeof(struct history_row))};
}

void history_file_deinit(struct history_file *file)
{
    g_clear_pointer(&file->images, g_ptr_array_unref);
    g_clear_pointer(&file->unsaved, g_array_unref);
}

/* Where very many sites keep changing, the small changes wait until they have added up. */
static uint64_t least_change(const struct history_file *file, const struct history *history,
                             const struct meter *meter)
{
    enum { MANY_ROWS = 1 << 20, FINE_PARTS = 1 << 12, COARSE_PARTS = 1 << 5 };
    uint64_t rows = MAX(file->saved, history->rows->len);
    if (rows < MANY_ROWS)
        return 0;
    uint64_t changes = 0;
    for (uint32_t site = 0; site < meter->live->len; site++)
        changes += history_distance(history, site + 1, meter_live(meter, site));
    return changes / (rows < 4 * MANY_ROWS ? FINE_PARTS : COARSE_PARTS);
}

void history_file_tick(struct history_file *file, struct history *history,
                       const struct meter *meter, uint64_t elapsed_ns)
{
    if (elapsed_ns < history_due_ns(history))
        return;
    /* Most processes end before their history is worth keeping. */
    uint32_t first = history->is_shared ? history->rows->len : 0;
    uint64_t least = least_change(file, history, meter);
    for (uint32_t site = 0, count = meter->live->len; site < count; site++)
        if (!least || history_distance(history, site + 1, meter_live(meter, site)) >= least)
            history_set(history, site + 1, meter_live(meter, site));
    history_end_tick(history, elapsed_ns);
    if (!history->is_shared && history->ticks < HISTORY_FEWEST_TICKS)
        return;
    if (!first)
        g_ptr_array_add(file->images, g_array_ref(history->rows));
    history->is_shared = true;
    g_array_append_vals(file->unsaved, &g_array_index(history->rows, struct history_row, first),
                        history->rows->len - first);
    history_thin(history, HISTORY_MOST_TICKS);
}

void history_file_forget(struct history_file *file, GHashTable *numbers)
{
    for (uint32_t i = file->images->len; i-- > 0;) {
        const struct history_row *first = (void *)((GArray *)file->images->pdata[i])->data;
        if (g_hash_table_contains(numbers, GUINT_TO_POINTER(first->process.index)))
            g_ptr_array_remove_index(file->images, i);
    }
}

void history_file_save(struct history_file *file, int folder_fd)
{
    GArray *unsaved = file->unsaved;
    if (!unsaved->len)
        return;
    uint64_t needed = 0;
    for (uint32_t i = 0; i < file->images->len; i++)
        needed += ((GArray *)file->images->pdata[i])->len;
    bool afresh = !file->saved || file->saved + unsaved->len > 2 * needed;
    CLEANUP(fd_close)
    int fd = folder_update_begin(folder_fd, FOLDER_HISTORY, HISTORY_MAGIC, afresh);
    bool whole = fd >= 0;
    for (uint32_t i = 0; whole && i < (afresh ? file->images->len : 1); i++) {
        const GArray *rows = afresh ? file->images->pdata[i] : unsaved;
        size_t size = rows->len * sizeof(struct history_row);
        whole = write(fd, rows->data, size) == (ssize_t)size;
    }
    whole = whole && folder_update_end(folder_fd, FOLDER_HISTORY, afresh);
    file->saved = !whole ? 0 : afresh ? needed : file->saved + unsaved->len;
    g_array_set_size(unsaved, 0);
}

void history_file_read(struct history_file *file, int folder_fd)
{
    struct reader reader;
    G_GNUC_UNUSED g_autofree uint8_t *bytes =
        folder_file_load(folder_fd, FOLDER_HISTORY, HISTORY_MAGIC, &reader);
    g_autoptr(GHashTable) by_image = g_hash_table_new(NULL, NULL);
    for (struct history_row row; folder_file_take(&reader, &row, sizeof row);) {
        GArray *rows = g_hash_table_lookup(by_image, GUINT_TO_POINTER(row.process.index));
        if (!rows) {
            rows = g_array_new(FALSE, FALSE, sizeof row);
            g_ptr_array_add(file->images, rows);
            g_hash_table_insert(by_image, GUINT_TO_POINTER(row.process.index), rows);
        }
        g_array_append_val(rows, row);
    }
}

static void export_image(const GArray *rows, const GArray *ids, struct profile *profile)
{
    struct process_id process = {0};
    for (uint32_t site = 1; site < ids->len && !process.index; site++)
        process = profile_site(profile, (struct site_id){id_map_get(ids, site)})->process;
    if (!process.index)
        return;
    CLEANUP(history_deinit) struct history history;
    history_init(&history, process);
    for (uint32_t i = 0; i < rows->len; i++) {
        struct history_row row = g_array_index(rows, struct history_row, i);
        if (!row.site.index || id_map_get(ids, row.site.index))
            history_add_row(&history, row);
    }
    /* The end follows at once: a wait for a leak scan or for the kernel is no part of the life. */
    if (!ticks_stop_early(profile)) {
        for (uint32_t site = 1; site < ids->len; site++)
            history_set(
                &history, site,
                profile_site(profile, (struct site_id){id_map_get(ids, site)})->account.live);
        history_end_tick(&history, CLAMP(ticks_end_of(profile, process), history.latest_ns + 1,
                                         history_due_ns(&history)));
    }
    history_thin(&history, HISTORY_KEPT_TICKS);
    for (uint32_t i = 0; i < history.rows->len; i++) {
        struct history_row *row = &g_array_index(history.rows, struct history_row, i);
        row->process = process;
        row->site.index = id_map_get(ids, row->site.index);
    }
    g_array_append_vals(profile->history, history.rows->data, history.rows->len);
}

void history_file_export(const struct history_file *file, const GPtrArray *site_ids,
                         struct profile *profile)
{
    for (uint32_t i = 0; i < file->images->len; i++) {
        const GArray *rows = file->images->pdata[i];
        uint32_t image = g_array_index(rows, struct history_row, 0).process.index - 1;
        if (image < site_ids->len)
            export_image(rows, site_ids->pdata[image], profile);
    }
}

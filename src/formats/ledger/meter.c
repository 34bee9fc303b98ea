#include "formats/ledger/meter.h"

struct figures {
    struct timeline_counts counts;
    uint64_t live;
};

static GArray *table_create(size_t entry_size)
{
    return g_array_new(FALSE, TRUE, entry_size);
}

void meter_init(struct meter *meter)
{
    *meter = (struct meter){.sites = table_create(sizeof(struct ledger_site)),
                            .live = table_create(sizeof(int64_t)),
                            .counts = table_create(sizeof(struct timeline_counts)),
                            .account_sites = table_create(sizeof(uint32_t)),
                            .seen = table_create(sizeof(struct figures)),
                            .flagged = table_create(sizeof(uint32_t)),
                            .is_flagged = table_create(sizeof(bool))};
}

void meter_deinit(struct meter *meter)
{
    GArray *tables[] = {meter->sites, meter->live,    meter->counts,    meter->account_sites,
                        meter->seen,  meter->flagged, meter->is_flagged};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_clear_pointer(&tables[i], g_array_unref);
    *meter = (struct meter){0};
}

void meter_flag(struct meter *meter, uint32_t site)
{
    bool *is_flagged = &g_array_index(meter->is_flagged, bool, site);
    if (!*is_flagged)
        g_array_append_val(meter->flagged, site);
    *is_flagged = true;
}

GArray *meter_take_flagged(struct meter *meter)
{
    GArray *taken = meter->flagged;
    for (uint32_t i = 0; i < taken->len; i++)
        g_array_index(meter->is_flagged, bool, g_array_index(taken, uint32_t, i)) = false;
    meter->flagged = table_create(sizeof(uint32_t));
    return taken;
}

static void book_change(struct meter *meter, uint32_t site, const struct figures *change)
{
    enum ledger_space space = meter_space(meter, site);
    meter->total_live[space] -= meter_live(meter, site);
    g_array_index(meter->live, uint64_t, site) += change->live;
    meter->total_live[space] += meter_live(meter, site);
    if (space != LEDGER_HEAP)
        return;
    timeline_counts_add(&g_array_index(meter->counts, struct timeline_counts, site),
                        change->counts);
    timeline_counts_add(&meter->heap_counts, change->counts);
    meter_flag(meter, site);
}

static void compare_batch(struct meter *meter, const struct ledger_account *batch, uint32_t first,
                          size_t count)
{
    struct figures *seen = &g_array_index(meter->seen, struct figures, first);
    for (size_t i = 0; i < count; i++, seen++) {
        struct figures now = {
            {batch[i].allocated.blocks, batch[i].allocated.bytes, batch[i].temporary},
            batch[i].allocated.bytes - batch[i].freed.bytes};
        struct figures change = {{now.counts.allocations - seen->counts.allocations,
                                  now.counts.allocated - seen->counts.allocated,
                                  now.counts.temporary - seen->counts.temporary},
                                 now.live - seen->live};
        if (G_LIKELY(!(change.counts.allocations | change.counts.allocated |
                       change.counts.temporary | change.live)))
            continue;
        uint32_t site = g_array_index(meter->account_sites, uint32_t, first + i) - 1;
        if (site < meter->sites->len) {
            book_change(meter, site, &change);
            *seen = now;
        }
    }
}

void meter_update(struct meter *meter, struct ledger_file *file, const struct image *image)
{
    meter->sampled = file->sampled;
    ledger_file_extend(file, image, LEDGER_SITES, meter->sites);
    ledger_file_extend(file, image, LEDGER_ACCOUNT_SITES, meter->account_sites);
    g_array_set_size(meter->live, meter->sites->len);
    g_array_set_size(meter->counts, meter->sites->len);
    g_array_set_size(meter->is_flagged, meter->sites->len);
    g_array_set_size(meter->seen, meter->account_sites->len);

    struct ledger_account batch[LEDGER_BATCH_BYTES / sizeof(struct ledger_account)];
    struct table_cursor cursor = table_cursor_start(file, image, LEDGER_ACCOUNTS, 0);
    cursor.remaining = MIN(cursor.remaining, meter->seen->len);
    uint32_t done = 0;
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0; done += count)
        compare_batch(meter, batch, done, count);
}

static struct timeline_counts in_whole_blocks(const struct meter *meter,
                                              struct timeline_counts counts, uint64_t rounding)
{
    if (meter->sampled) {
        counts.allocations = (counts.allocations + rounding) / LEDGER_SAMPLED_BLOCK;
        counts.temporary = (counts.temporary + rounding) / LEDGER_SAMPLED_BLOCK;
    }
    return counts;
}

/* Both round so as never to pass what a later tally gives. */
struct timeline_counts meter_heap_counts(const struct meter *meter)
{
    return in_whole_blocks(meter, meter->heap_counts, LEDGER_SAMPLED_BLOCK / 2);
}

struct timeline_counts meter_site_counts(const struct meter *meter, uint32_t site)
{
    return in_whole_blocks(meter, g_array_index(meter->counts, struct timeline_counts, site), 0);
}

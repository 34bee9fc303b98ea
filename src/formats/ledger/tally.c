#include "formats/ledger/tally.h"

void tally_deinit(struct tally *tally)
{
    g_clear_pointer(&tally->sites, g_array_unref);
}

static void add_account(struct account *total, const struct ledger_account *account, uint64_t epoch)
{
    struct ledger_amount live = {account->allocated.bytes - account->freed.bytes,
                                 account->allocated.blocks - account->freed.blocks};
    struct ledger_amount peak = account->epoch >= epoch ? account->at_peak : live;
    total->allocations += account->allocated.blocks;
    total->allocated += account->allocated.bytes;
    total->temporary += account->temporary;
    total->live += live.bytes;
    total->live_blocks += live.blocks;
    total->peak += peak.bytes;
    total->peak_blocks += peak.blocks;
}

static bool add_accounts(struct tally *tally, struct ledger_file *file, const struct image *image)
{
    g_autoptr(GArray) account_sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool sound = ledger_file_extend(file, image, LEDGER_ACCOUNT_SITES, account_sites);
    struct ledger_account batch[LEDGER_BATCH_BYTES / sizeof(struct ledger_account)];
    struct table_cursor cursor = table_cursor_start(file, image, LEDGER_ACCOUNTS, 0);
    sound &= cursor.remaining <= account_sites->len;
    cursor.remaining = MIN(cursor.remaining, account_sites->len);
    uint32_t done = 0;
    for (size_t count; (count = table_cursor_read(&cursor, batch)) > 0; done += count) {
        for (size_t i = 0; i < count; i++) {
            uint32_t site = g_array_index(account_sites, uint32_t, done + i) - 1;
            if (site < tally->sites->len)
                add_account(&tally->rows[site].account, &batch[i],
                            image->peak[tally_space(tally, site)]);
            else if (batch[i].allocated.blocks || batch[i].freed.blocks)
                sound = false;
        }
    }
    return sound && !cursor.failed;
}

/* Returns whether the sum was below zero. */
static bool clamp(uint64_t *sum)
{
    if ((int64_t)*sum >= 0)
        return false;
    *sum = 0;
    return true;
}

/* The end may be higher than the peak that was published: threads publish in batches, and a kill
 * can fall between a block's account and the peak. */
static void raise_peak_to_live(struct tally *tally, enum ledger_space space)
{
    for (uint32_t i = 0; i < tally->sites->len; i++) {
        struct account *total = &tally->rows[i].account;
        if (tally_space(tally, i) == space) {
            total->peak = total->live;
            total->peak_blocks = total->live_blocks;
        }
    }
}

/* The remainder goes on to the next site: rounding each by itself would bias the sum. */
static uint64_t whole_blocks(uint64_t parts, uint64_t *remainder)
{
    parts += *remainder;
    *remainder = parts % LEDGER_SAMPLED_BLOCK;
    return parts / LEDGER_SAMPLED_BLOCK;
}

static void count_whole_blocks(struct tally *tally)
{
    uint64_t half = LEDGER_SAMPLED_BLOCK / 2;
    struct account rest = {
        .allocations = half, .temporary = half, .live_blocks = half, .peak_blocks = half};
    for (uint32_t i = 0; i < tally->sites->len; i++) {
        struct account *total = &tally->rows[i].account;
        if (tally_space(tally, i) != LEDGER_HEAP)
            continue;
        total->allocations = whole_blocks(total->allocations, &rest.allocations);
        total->temporary = whole_blocks(total->temporary, &rest.temporary);
        total->temporary = MIN(total->temporary, total->allocations);
        total->live_blocks = whole_blocks(total->live_blocks, &rest.live_blocks);
        total->peak_blocks = whole_blocks(total->peak_blocks, &rest.peak_blocks);
    }
}

bool tally_read(struct tally *tally, struct ledger_file *file, const struct image *image,
                GArray *table)
{
    *tally = (struct tally){.sites = g_array_new(FALSE, FALSE, sizeof(struct ledger_site))};
    bool sound = ledger_file_extend(file, image, LEDGER_SITES, tally->sites);
    uint32_t first = table->len;
    tally->rows = (struct site *)g_array_set_size(table, first + tally->sites->len)->data + first;
    sound &= add_accounts(tally, file, image);

    uint64_t live[LEDGER_SPACES] = {0}, peak[LEDGER_SPACES] = {0};
    for (uint32_t i = 0; i < tally->sites->len; i++) {
        struct account *total = &tally->rows[i].account;
        tally->overdrawn |= clamp(&total->live);
        tally->overdrawn |= clamp(&total->live_blocks);
        clamp(&total->peak);
        clamp(&total->peak_blocks);
        live[tally_space(tally, i)] += total->live;
        peak[tally_space(tally, i)] += total->peak;
    }
    if (file->sampled)
        count_whole_blocks(tally);
    for (int space = 0; space < LEDGER_SPACES; space++)
        if (live[space] > peak[space])
            raise_peak_to_live(tally, space);
    tally->heap_peak = MAX(live[LEDGER_HEAP], peak[LEDGER_HEAP]);
    return sound;
}

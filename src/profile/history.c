#include "profile/history.h"

/* A little denser than what is kept, so that thinning has ticks to choose from. */
enum { TICKS_PER_LIFE = 80 };

void history_init(struct history *history, struct process_id process)
{
    *history = (struct history){.process = process,
                                .rows = g_array_new(FALSE, FALSE, sizeof(struct history_row)),
                                .live = g_array_new(FALSE, TRUE, sizeof(uint64_t))};
}

void history_deinit(struct history *history)
{
    g_clear_pointer(&history->rows, g_array_unref);
    g_clear_pointer(&history->live, g_array_unref);
}

uint64_t history_due_ns(const struct history *history)
{
    return history->latest_ns + (history->latest_ns - history->first_ns) / TICKS_PER_LIFE + 1;
}

void history_add_row(struct history *history, struct history_row row)
{
    g_array_append_val(history->rows, row);
    if (!row.site.index) {
        history->first_ns = history->ticks++ ? history->first_ns : row.elapsed_ns;
        history->latest_ns = row.elapsed_ns;
        return;
    }
    if (row.site.index >= history->live->len)
        g_array_set_size(history->live, row.site.index + row.site.index / 8 + 1);
    g_array_index(history->live, uint64_t, row.site.index) += row.change;
}

/* Keeps the first tick in each of so many equal parts of the time, and the last of all. A tick that
 * stays takes over the changes of those that went before it. */
void history_thin(struct history *history, uint32_t most)
{
    if (history->ticks <= most)
        return;
    uint64_t part_ns = (history->latest_ns - history->first_ns) / (HISTORY_KEPT_TICKS - 1) + 1;
    g_autofree uint64_t *sums = g_new0(uint64_t, history->live->len + 1);
    struct history_row *rows = (struct history_row *)history->rows->data;
    uint32_t kept = 0, pending = 0;
    uint64_t next_part = 0;
    history->ticks = 0;
    for (uint32_t i = 0; i < history->rows->len; i++) {
        if (rows[i].site.index) {
            sums[rows[i].site.index] += rows[i].change;
            continue;
        }
        uint64_t part = (rows[i].elapsed_ns - history->first_ns) / part_ns;
        if (part < next_part && i + 1 < history->rows->len)
            continue;
        for (; pending < i; pending++) {
            struct history_row row = rows[pending];
            row.change = sums[row.site.index];
            sums[row.site.index] = 0;
            if (row.change)
                rows[kept++] = row;
        }
        rows[kept++] = rows[pending++];
        next_part = part + 1;
        history->ticks++;
    }
    g_array_set_size(history->rows, kept);
}

#include "scan/graph/back_edges.h"

#include "scan/graph/large_array.h"

#include <string.h>

void back_edges_init(struct back_edges *back, size_t numbers, size_t most_edges)
{
    size_t bands = numbers / BACK_EDGES_BAND + 1;
    *back = (struct back_edges){
        .sheets = LARGE_NEW(struct back_sheet, most_edges / BACK_EDGES_PER_SHEET + bands),
        .latest = g_new0(struct back_sheet *, bands),
        .starts = g_new(uint32_t, BACK_EDGES_BAND + 1),
        .sources = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), BACK_EDGES_PER_SHEET)};
}

void back_edges_deinit(struct back_edges *back)
{
    g_free(back->sheets);
    g_free(back->latest);
    g_free(back->starts);
    g_clear_pointer(&back->sources, g_array_unref);
    *back = (struct back_edges){0};
}

void back_edges_sort_band(struct back_edges *back, uint32_t band)
{
    uint32_t *starts = memset(back->starts, 0, (BACK_EDGES_BAND + 1) * sizeof *starts);
    for (const struct back_sheet *sheet = back->latest[band]; sheet; sheet = sheet->earlier)
        for (uint32_t i = 0; i < sheet->count; i++)
            starts[sheet->targets[i]]++;
    for (size_t target = 1; target <= BACK_EDGES_BAND; target++)
        starts[target] += starts[target - 1];
    g_array_set_size(back->sources, starts[BACK_EDGES_BAND]);
    for (const struct back_sheet *sheet = back->latest[band]; sheet; sheet = sheet->earlier)
        for (uint32_t i = 0; i < sheet->count; i++)
            g_array_index(back->sources, uint32_t, --starts[sheet->targets[i]]) = sheet->sources[i];
}

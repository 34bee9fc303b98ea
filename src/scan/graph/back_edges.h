/* Keeps the edges that lead to a lower number, and gives them back by that number.
 *
 * They are filed by bands of numbers, and a band is sorted only when it is needed. Both steps stay
 * in the cache, as filing each edge under its own number would not.
 */
#ifndef SCAN_GRAPH_BACK_EDGES_H
#define SCAN_GRAPH_BACK_EDGES_H

#include <glib.h>
#include <stdint.h>

enum { BACK_EDGES_BAND = 1 << 16, BACK_EDGES_PER_SHEET = 1024 };

struct back_sheet {
    struct back_sheet *earlier;
    uint32_t count;
    uint32_t sources[BACK_EDGES_PER_SHEET];
    uint16_t targets[BACK_EDGES_PER_SHEET]; /* Within the band. */
};

struct back_edges {
    struct back_sheet *sheets;
    size_t sheet_count;
    struct back_sheet **latest; /* By band. */
    /* The band that was sorted last. A number's sources lie between its start and the next's. */
    uint32_t *starts;
    GArray *sources;
};

void back_edges_init(struct back_edges *back, size_t numbers, size_t most_edges);
void back_edges_deinit(struct back_edges *back);

static inline void back_edges_add(struct back_edges *back, uint32_t source, uint32_t target)
{
    struct back_sheet **latest = &back->latest[target / BACK_EDGES_BAND];
    if (G_UNLIKELY(!*latest || (*latest)->count == BACK_EDGES_PER_SHEET)) {
        back->sheets[back->sheet_count].earlier = *latest;
        *latest = &back->sheets[back->sheet_count++];
    }
    struct back_sheet *sheet = *latest;
    sheet->sources[sheet->count] = source;
    sheet->targets[sheet->count++] = target % BACK_EDGES_BAND;
}

void back_edges_sort_band(struct back_edges *back, uint32_t band);

#endif

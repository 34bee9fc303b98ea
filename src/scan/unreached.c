#include "scan/unreached.h"

#include "profile/leaks.h"
#include "scan/pair_index.h"

enum standing { UNSEEN, FOLLOWER, LEADER, COUNTED };

struct flood {
    const struct graph *graph;
    struct profile *profile;
    uint8_t *marks; /* By block. */
    uint32_t *pending;
    GHashTable *rows;
    uint32_t latest_row;
};

static void count_block(struct flood *flood, uint32_t block, uint32_t through)
{
    uint32_t site = flood->graph->sites[block];
    const struct leak *latest = profile_leak(flood->profile, flood->latest_row);
    if (!site)
        return;
    if (latest->site.index != site || latest->through.index != through)
        flood->latest_row = pair_index_get(flood->rows, site, through);
    if (!flood->latest_row) {
        flood->latest_row =
            profile_add_leak(flood->profile, (struct leak){.site = {site}, .through = {through}});
        pair_index_put(flood->rows, site, through, flood->latest_row);
    }
    amount_add(&profile_leak(flood->profile, flood->latest_row)->amount,
               (struct amount){flood->graph->sizes[block], 1});
}

/* Raises the mark of all that `leader` leads to. */
static void spread(struct flood *flood, uint32_t leader, enum standing mark)
{
    const struct graph *graph = flood->graph;
    size_t count = 0;
    flood->pending[count++] = leader;
    while (count) {
        uint32_t block = flood->pending[--count];
        for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1];
             edge++) {
            uint32_t target = graph->edges[edge];
            if (flood->marks[target] >= mark)
                continue;
            flood->marks[target] = (uint8_t)mark;
            flood->pending[count++] = target;
            if (mark == COUNTED)
                count_block(flood, target, graph->sites[leader]);
        }
    }
}

void unreached_add_leaks(const struct graph *graph, const struct search *search,
                         struct profile *profile)
{
    g_autofree uint8_t *marks = g_new(uint8_t, graph->block_count);
    g_autofree uint32_t *pending = g_new(uint32_t, graph->block_count);
    g_autoptr(GHashTable) rows = pair_index_create();
    struct flood flood = {graph, profile, marks, pending, rows, 0};
    for (uint32_t block = 0; block < graph->block_count; block++)
        marks[block] = search->numbers[block] ? COUNTED : UNSEEN;
    for (uint32_t block = 0; block < graph->block_count; block++) {
        if (marks[block] == UNSEEN) {
            marks[block] = LEADER;
            spread(&flood, block, FOLLOWER);
        }
    }
    /* Only a later leader can lead to another, so those that are left on the way back are direct.
     */
    for (uint32_t block = graph->block_count; block-- > 0;) {
        if (marks[block] == LEADER) {
            marks[block] = COUNTED;
            count_block(&flood, block, 0);
            spread(&flood, block, COUNTED);
        }
    }
}

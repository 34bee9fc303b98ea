#include "analysis/stacks/callers.h"

#include <string.h>

GPtrArray *callers_of_entries(struct paths *paths, const struct ranking_query *query,
                              const struct ranking *ranking, size_t count)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(entries, g_array_new(FALSE, FALSE, sizeof(struct strand)));

    /* A path ends in its heading, so it belongs to one entry. This is its strand's index plus 1. */
    g_autoptr(GArray) strand_of_path = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    for (struct site_id id = {1}; id.index < selection_sites(&query->selection)->len; id.index++) {
        uint32_t rank = ranking->site_ranks[id.index];
        if (rank == 0 || rank > count)
            continue;
        headings_look_ahead(&paths->headings, id);
        const struct site *site = selection_site(&query->selection, id);
        uint64_t value = ranking_value(query, id);
        if (!value)
            continue;
        struct heading heading = headings_find(&paths->headings, site);
        struct path_id path = paths_find(paths, &heading);
        g_array_set_size(strand_of_path, paths->table->len);
        uint32_t *known = &g_array_index(strand_of_path, uint32_t, path.index);
        GArray *strands = g_ptr_array_index(entries, rank - 1);
        if (!*known)
            *known = g_array_append_vals(strands, &(struct strand){.start = path}, 1)->len;
        g_array_index(strands, struct strand, *known - 1).value += value;
    }
    return entries;
}

static void count_strand(struct branch *branch, const struct paths *paths,
                         const struct strand *strand)
{
    branch->place = paths_get(paths, strand->reached)->place;
    branch->value += strand->value;
    branch->count++;
}

struct branch callers_start(const struct paths *paths, struct strand *strands, size_t count)
{
    struct branch branch = {.strands = strands};
    for (size_t i = 0; i < count; i++) {
        strands[i].reached = strands[i].start;
        count_strand(&branch, paths, &strands[i]);
    }
    return branch;
}

/* Gives each of `branches` its stretch of the parent's strands. */
static void distribute(const struct branch *parent, GArray *branches, const uint32_t *destinations)
{
    struct strand *next = parent->strands;
    for (uint32_t i = 0; i < branches->len; i++) {
        struct branch *branch = &g_array_index(branches, struct branch, i);
        branch->strands = next;
        next += branch->count;
    }
    if (branches->len < 2)
        return;

    g_autofree struct strand *unsorted = g_new(struct strand, parent->count);
    g_autofree size_t *filled = g_new0(size_t, branches->len);
    memcpy(unsorted, parent->strands, parent->count * sizeof *unsorted);
    for (size_t i = 0; i < parent->count; i++) {
        uint32_t to = destinations[i];
        g_array_index(branches, struct branch, to).strands[filled[to]++] = unsorted[i];
    }
}

GArray *callers_split(const struct paths *paths, const struct branch *branch)
{
    GArray *branches = g_array_new(FALSE, TRUE, sizeof(struct branch));
    g_autoptr(GHashTable) by_place = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *destinations = g_new(uint32_t, branch->count);
    for (size_t i = 0; i < branch->count; i++) {
        struct strand *strand = &branch->strands[i];
        strand->reached = paths_get(paths, strand->reached)->caller;
        gpointer place = (gpointer)paths_get(paths, strand->reached)->place;
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(by_place, place));
        if (!number) {
            number = g_array_set_size(branches, branches->len + 1)->len;
            g_hash_table_insert(by_place, place, GUINT_TO_POINTER(number));
        }
        destinations[i] = number - 1;
        count_strand(&g_array_index(branches, struct branch, number - 1), paths, strand);
    }
    distribute(branch, branches, destinations);
    g_array_sort(branches, ranking_compare_values);
    return branches;
}

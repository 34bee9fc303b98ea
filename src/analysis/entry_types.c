#include "analysis/entry_types.h"

/* The size of the blocks that a site's figure is about. */
static uint64_t bytes_behind(const struct ranking_query *query, struct site_id id)
{
    const struct account *account = &profile_site(query->selection.profile, id)->account;
    if (metric_needs_pages(query->metric))
        return account->live;
    return metric_is_bytes(query->metric) ? ranking_value(query, id) : account->allocated;
}

struct type_share *types_of_entries(const struct ranking_query *query,
                                    const struct ranking *ranking)
{
    const struct profile *profile = query->selection.profile;
    if (profile->typed_blocks->len == 1 || !selection_knows(&query->selection, NEEDS_SCAN))
        return NULL;
    g_autofree uint64_t *bytes = g_new0(uint64_t, profile->sites->len);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        bytes[id.index] = bytes_behind(query, id);
    /* The lists of live blocks that have values of their own are those beside the leaks. */
    enum scanned_part part = query->values && query->metric == METRIC_LIVE
                                 ? SCANNED_UNLEAKED
                                 : scanned_part_of(query->metric);
    return types_of_groups(profile, part, ranking->site_ranks, bytes, ranking->count);
}

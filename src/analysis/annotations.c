#include "analysis/annotations.h"

#include "profile/metric.h"

#include <string.h>

static int by_peak(gconstpointer left, gconstpointer right)
{
    const struct pool *a = left, *b = right;
    if (a->account.peak != b->account.peak)
        return a->account.peak > b->account.peak ? -1 : 1;
    return strcmp(a->name, b->name);
}

GArray *annotations_pools(const struct selection *selection, struct process_id peak_process)
{
    GArray *pools = g_array_new(FALSE, FALSE, sizeof(struct pool));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct selection pooled = *selection;
    pooled.space = SPACE_POOLED;
    for (struct site_id id = {1}; id.index < selection_sites(selection)->len; id.index++) {
        const struct site *site = selection_site(selection, id);
        if (!selection_has_site(&pooled, site) || !site->account.allocations)
            continue;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, site->call));
        if (!number) {
            number = g_array_append_vals(pools, &(struct pool){.name = site->call}, 1)->len;
            g_hash_table_insert(numbers, (gpointer)site->call, GUINT_TO_POINTER(number));
        }
        struct account account = site->account;
        if (site->process.index != peak_process.index)
            account.peak = account.peak_blocks = 0;
        account_add(&g_array_index(pools, struct pool, number - 1).account, &account);
    }
    g_array_sort(pools, by_peak);
    return pools;
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const struct mark *a = left, *b = right;
    return (a->elapsed_ns > b->elapsed_ns) - (a->elapsed_ns < b->elapsed_ns);
}

GArray *annotations_marks(const struct selection *selection)
{
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
    for (uint32_t i = 1; i < selection->profile->marks->len; i++) {
        const struct mark *mark = profile_mark(selection->profile, i);
        if (selection_has_process(selection, mark->process) &&
            selection_has_time(selection, mark->elapsed_ns))
            g_array_append_vals(marks, mark, 1);
    }
    g_array_sort(marks, by_time);
    return marks;
}

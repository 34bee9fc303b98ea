#include "analysis/stacks/logged_sites.h"

#include "profile/metric.h"

static gint compare_live(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const struct logged_site *)left)->account.live;
    uint64_t b = ((const struct logged_site *)right)->account.live;
    return (a > b) - (a < b);
}

GArray *logged_sites_collect(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    g_autofree struct account *by_frame = g_new0(struct account, profile->frames->len);
    for (struct site_id id = {1}; id.index < selection_sites(selection)->len; id.index++) {
        const struct site *site = selection_site(selection, id);
        if (selection_has_site(selection, site))
            account_add(&by_frame[profile_stack(profile, site->stack)->frame.index],
                        &site->account);
    }
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct logged_site));
    for (struct frame_id id = {0}; id.index < profile->frames->len; id.index++) {
        struct logged_site site = {id, by_frame[id.index]};
        if (site.account.allocations > 0)
            g_array_append_val(sites, site);
    }
    g_array_sort(sites, compare_live);
    return sites;
}

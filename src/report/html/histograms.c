#include "report/html/histograms.h"

#include "report/json/histograms.h"

static uint32_t site_of_row(const struct html_stacks *stacks, uint32_t row_plus_one)
{
    return g_array_index(stacks->row_sites, uint32_t, row_plus_one - 1);
}

/* Returns, by the page's site and for g_free(), a rank for the first `most` that have bars. */
static uint32_t *rank_sites(const struct html_stacks *stacks, const struct profile *profile,
                            const uint32_t *rows, size_t most)
{
    uint32_t *ranks = g_new0(uint32_t, stacks->sites->len + 1), count = 0;
    for (uint32_t i = 1; i < profile->bars->len; i++) {
        uint32_t row = rows[profile_bar(profile, i)->site.index];
        if (row)
            ranks[site_of_row(stacks, row)] = 1;
    }
    for (uint32_t i = 0; i < stacks->sites->len; i++)
        ranks[i] = ranks[i] && count < most ? ++count : 0;
    return ranks;
}

json_t *html_histograms(struct html_stacks *stacks, const struct selection *selection,
                        const uint32_t *rows, size_t most)
{
    if (!selection_knows(selection, NEEDS_HISTOGRAMS))
        return json_null();
    const struct profile *profile = selection->profile;
    g_autofree uint32_t *ranks = rank_sites(stacks, profile, rows, most);
    g_autofree uint32_t *site_ranks = g_new0(uint32_t, profile->sites->len);
    for (uint32_t i = 1; i < profile->sites->len; i++)
        site_ranks[i] = rows[i] ? ranks[site_of_row(stacks, rows[i])] : 0;
    g_autofree struct histograms *groups = histograms_of_groups(profile, site_ranks, most);

    json_t *by_place = json_object();
    for (uint32_t i = 0; i < stacks->sites->len; i++) {
        json_t *value = ranks[i] ? json_histograms(&groups[ranks[i] - 1]) : NULL;
        if (!value)
            continue;
        g_autofree char *id =
            g_strdup_printf("%u", html_stacks_place(stacks, stacks->sites->pdata[i]));
        json_object_set_new(by_place, id, value);
    }
    return by_place;
}

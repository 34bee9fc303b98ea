#include "analysis/waste_moments.h"

#include "profile/waste.h"

const char *const waste_moment_names[] = {"peak", "end", NULL};

void waste_keep_moment(struct profile *profile, enum waste_moment moment)
{
    uint32_t kept = 1;
    for (uint32_t i = 1; i < profile->page_censuses->len; i++)
        if (profile_page_census(profile, i)->moment == moment)
            *profile_page_census(profile, kept++) = *profile_page_census(profile, i);
    g_array_set_size(profile->page_censuses, kept);
    kept = 1;
    for (uint32_t i = 1; i < profile->wastes->len; i++) {
        struct waste waste = *profile_waste(profile, i);
        struct account *account = &profile_site(profile, waste.site)->account;
        account->pinned = account->untouched = 0;
        if (waste.moment == moment)
            *profile_waste(profile, kept++) = waste;
    }
    g_array_set_size(profile->wastes, kept);
    waste_book(profile);
}

static const char *census_phrase(const struct profile *profile, const struct page_census *census)
{
    if (census->moment == WASTE_AT_PEAK)
        return "at the peak of resident memory";
    return profile_process(profile, census->process)->ending == ENDING_RUNNING ? "now" : "at end";
}

const char *waste_moment_phrase(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    g_autofree const struct page_census **worst = waste_worst_censuses(profile, metric);
    const char *common = NULL, *any = "at end";
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct page_census *census = worst[id.index];
        if (!census || !selection_has_process(selection, id))
            continue;
        any = census_phrase(profile, census);
        if (!(metric == METRIC_PINNED ? census->pinned : census->untouched))
            continue;
        if (common && !g_str_equal(common, any))
            return "when each process had most";
        common = any;
    }
    return common ?: any;
}

static bool is_booked(const struct profile *profile, const struct page_census **worst,
                      const struct waste *waste)
{
    const struct page_census *census = worst[profile_site(profile, waste->site)->process.index];
    return census && census->moment == waste->moment;
}

struct waste *waste_of_entries(const struct profile *profile, const struct ranking *ranking,
                               enum waste_moment moment)
{
    g_autofree const struct page_census **worst = waste_worst_censuses(profile, ranking->metric);
    struct waste *sums = g_new0(struct waste, ranking->count + 1);
    for (uint32_t i = 1; i < profile->wastes->len; i++) {
        const struct waste *waste = profile_waste(profile, i);
        if (moment == WASTE_MOMENTS ? !is_booked(profile, worst, waste) : waste->moment != moment)
            continue;
        struct waste *sum = &sums[ranking->site_ranks[waste->site.index]];
        sum->pinned += waste->pinned;
        sum->pinning_blocks += waste->pinning_blocks;
        sum->pinning_bytes += waste->pinning_bytes;
        sum->untouched += waste->untouched;
        sum->untouched_blocks += waste->untouched_blocks;
    }
    return sums;
}

struct amount *waste_amounts(const struct profile *profile, enum metric metric)
{
    g_autofree const struct page_census **worst = waste_worst_censuses(profile, metric);
    struct amount *amounts = g_new0(struct amount, profile->sites->len);
    for (uint32_t i = 1; i < profile->wastes->len; i++) {
        const struct waste *waste = profile_waste(profile, i);
        if (is_booked(profile, worst, waste))
            amounts[waste->site.index] =
                metric == METRIC_PINNED
                    ? (struct amount){waste->pinned, waste->pinning_blocks}
                    : (struct amount){waste->untouched, waste->untouched_blocks};
    }
    return amounts;
}

#include "profile/waste.h"

#include "profile/resident.h"

enum { ABOUT_EQUAL_DIVISOR = 20 };

static uint64_t weight_of(const struct page_census *census, enum metric metric)
{
    uint64_t bytes = metric == METRIC_PINNED ? census->pinned : census->untouched;
    return census->moment == WASTE_AT_END ? bytes : bytes - bytes / ABOUT_EQUAL_DIVISOR;
}

const struct page_census **waste_worst_censuses(const struct profile *profile, enum metric metric)
{
    const struct page_census **worst = g_new0(const struct page_census *, profile->processes->len);
    for (uint32_t i = 1; i < profile->page_censuses->len; i++) {
        const struct page_census *census = profile_page_census(profile, i);
        const struct page_census **own = &worst[census->process.index];
        if (!*own ||
            weight_of(census, metric) + (census->moment == WASTE_AT_END) > weight_of(*own, metric))
            *own = census;
    }
    return worst;
}

static bool is_about_equal(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b) <= MAX(a, b) / ABOUT_EQUAL_DIVISOR;
}

const struct page_census *waste_census_at(const struct profile *profile,
                                          const struct resident *resident)
{
    const struct page_census *found = NULL;
    uint64_t own = resident_total(resident) - resident->parts[RESIDENT_RECORDER];
    for (uint32_t i = 1; i < profile->page_censuses->len; i++) {
        const struct page_census *census = profile_page_census(profile, i);
        if (census->process.index != resident->process.index || !census->knows_pinned)
            continue;
        if (census->elapsed_ns == resident->elapsed_ns)
            return census;
        if (is_about_equal(census->resident, own) && is_about_equal(census->live, resident->live))
            found = census;
    }
    return found;
}

void waste_book(struct profile *profile)
{
    g_autofree const struct page_census **pinned = waste_worst_censuses(profile, METRIC_PINNED);
    g_autofree const struct page_census **untouched =
        waste_worst_censuses(profile, METRIC_UNTOUCHED);
    for (uint32_t i = 1; i < profile->wastes->len; i++) {
        const struct waste *waste = profile_waste(profile, i);
        struct site *site = profile_site(profile, waste->site);
        uint32_t process = site->process.index;
        if (pinned[process] && pinned[process]->moment == waste->moment)
            site->account.pinned = waste->pinned;
        if (untouched[process] && untouched[process]->moment == waste->moment)
            site->account.untouched = waste->untouched;
    }
}

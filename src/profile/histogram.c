#include "profile/histogram.h"

#include <stdlib.h>

const char *const histogram_names[] = {"sizes", "lifetimes_ns", "resizes", "final_sizes", NULL};

static uint64_t place_of(const struct bar *bar)
{
    return (uint64_t)bar->site.index << 32 | bar->kind << 8 | histogram_class(bar->least);
}

static int compare_bars(const void *left, const void *right)
{
    uint64_t a = place_of(left), b = place_of(right);
    return (a > b) - (a < b);
}

/* Returns how many are left. */
static size_t sort_and_join(struct bar *bars, size_t count)
{
    qsort(bars, count, sizeof *bars, compare_bars);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || compare_bars(&bars[kept - 1], &bars[i])) {
            bars[kept++] = bars[i];
            continue;
        }
        struct bar *joined = &bars[kept - 1];
        joined->least = MIN(joined->least, bars[i].least);
        joined->most = MAX(joined->most, bars[i].most);
        joined->blocks += bars[i].blocks;
    }
    return kept;
}

void histogram_sort_bars(struct profile *profile)
{
    GArray *bars = profile->bars;
    g_array_set_size(bars, 1 + sort_and_join((struct bar *)bars->data + 1, bars->len - 1));
}

static uint64_t median_of(const struct histogram *histogram)
{
    uint64_t rest = (histogram->blocks - 1) / 2;
    const struct bar *bar = histogram->bars;
    for (; bar < histogram->bars + histogram->count - 1 && rest >= bar->blocks; bar++)
        rest -= bar->blocks;
    return bar->least +
           (uint64_t)((__uint128_t)(bar->most - bar->least) * rest / MAX(bar->blocks - 1, 1));
}

static bool is_wanted(const struct bar *bar, const uint32_t *ranks, size_t count)
{
    return bar->blocks && ranks[bar->site.index] && ranks[bar->site.index] <= count;
}

struct histograms *histograms_of_groups(const struct profile *profile, const uint32_t *ranks,
                                        size_t count)
{
    size_t wanted = 0;
    for (uint32_t i = 1; i < profile->bars->len; i++)
        wanted += is_wanted(profile_bar(profile, i), ranks, count);
    struct histograms *groups =
        g_malloc0((count + 1) * sizeof *groups + wanted * sizeof(struct bar));
    struct bar *bars = (struct bar *)(groups + count), *next = bars;
    for (uint32_t i = 1; i < profile->bars->len; i++) {
        const struct bar *bar = profile_bar(profile, i);
        if (is_wanted(bar, ranks, count)) {
            *next = *bar;
            next++->site.index = ranks[bar->site.index];
        }
    }
    const struct bar *end = bars + sort_and_join(bars, wanted);
    for (struct bar *bar = bars; bar < end; bar++) {
        struct histogram *histogram = &groups[bar->site.index - 1].of[bar->kind];
        if (!histogram->count++) {
            histogram->bars = bar;
            histogram->least = bar->least;
        }
        histogram->most = MAX(histogram->most, bar->most);
        histogram->blocks += bar->blocks;
        bar->site.index = 0;
    }
    for (size_t i = 0; i < count; i++)
        for (int kind = 0; kind < HISTOGRAM_KINDS; kind++)
            if (groups[i].of[kind].count)
                groups[i].of[kind].median = median_of(&groups[i].of[kind]);
    return groups;
}

const struct bar *histogram_usual(const struct histogram *histogram)
{
    for (size_t i = 0; i < histogram->count; i++)
        if (histogram->bars[i].blocks > histogram->blocks / 2)
            return &histogram->bars[i];
    return NULL;
}

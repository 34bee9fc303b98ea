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

uint64_t histogram_value_at(const struct histogram *histogram, uint64_t rank)
{
    uint64_t rest = rank;
    const struct bar *bar = histogram->bars;
    for (; bar < histogram->bars + histogram->count - 1 && rest >= bar->blocks; bar++)
        rest -= bar->blocks;
    return bar->least +
           (uint64_t)((__uint128_t)(bar->most - bar->least) * rest / MAX(bar->blocks - 1, 1));
}

/* Every bar keeps a block. */
static void scale_to(struct histogram *histogram, struct bar *bars, uint64_t blocks)
{
    if (blocks < histogram->count || !histogram->blocks)
        return;
    uint64_t sampled = 0, given = 0;
    for (size_t i = 0; i < histogram->count; i++) {
        sampled += bars[i].blocks;
        uint64_t due = ((__uint128_t)sampled * blocks + histogram->blocks / 2) / histogram->blocks;
        bars[i].blocks = CLAMP(due, given + 1, blocks - (histogram->count - 1 - i)) - given;
        given += bars[i].blocks;
    }
    histogram->blocks = blocks;
}

/* Their bars lie in order at `bars`. */
static void finish_groups(const struct profile *profile, const uint32_t *ranks,
                          struct histograms *groups, size_t count, struct bar *bars)
{
    g_autofree uint64_t *known = g_new0(uint64_t, count * HISTOGRAM_KINDS + 1);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        if (!ranks[id.index] || ranks[id.index] > count)
            continue;
        const struct account *account = &profile_site(profile, id)->account;
        uint64_t *blocks = &known[(size_t)(ranks[id.index] - 1) * HISTOGRAM_KINDS];
        blocks[HISTOGRAM_SIZE] += account->allocations;
        blocks[HISTOGRAM_LIFETIME] += account_freed_blocks(account);
    }
    for (size_t i = 0; i < count * HISTOGRAM_KINDS; i++) {
        struct histogram *histogram = &groups[i / HISTOGRAM_KINDS].of[i % HISTOGRAM_KINDS];
        if (!histogram->count)
            continue;
        scale_to(histogram, bars, known[i]);
        histogram->median = histogram_value_at(histogram, (histogram->blocks - 1) / 2);
        bars += histogram->count;
    }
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
            const struct bar *before = profile_bar(profile, i - 1);
            if (bar->kind == HISTOGRAM_RESIZES &&
                (before->kind != bar->kind || before->site.index != bar->site.index))
                groups[ranks[bar->site.index] - 1].resizing_calls +=
                    profile_site(profile, bar->site)->account.allocations;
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
    finish_groups(profile, ranks, groups, count, bars);
    return groups;
}

const struct bar *histogram_usual(const struct histogram *histogram)
{
    for (size_t i = 0; i < histogram->count; i++)
        if (histogram->bars[i].blocks > histogram->blocks / 2)
            return &histogram->bars[i];
    return NULL;
}

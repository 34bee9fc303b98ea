#include "supervisor/resident/census_schedule.h"

#include "base/clock.h"
#include "base/compare.h"
#include "profile/resident.h"
#include "supervisor/resident/page_census.h"

#define TRIFLING_COST_NS (MILLISECOND_NS / 2)

enum {
    HEAP_PER_SHADOW = 4,
    SHADOW_BYTES_PER_NS = 2,
    REST_PER_COST = 200,
    REST_BEFORE_PEAK = 48,
    REST_BEFORE_NEWS = 16,
    NOTABLE_BYTES = 1 << 20,
    NOTABLE_DIVISOR = 32,
    MUCH_BYTES = 16 << 20,
    MUCH_DIVISOR = 8,
};

static uint64_t waste_of(const struct page_census *census)
{
    return census ? census->pinned + census->releasable + census->untouched : 0;
}

static uint64_t absent_heap(const struct resident *resident)
{
    return excess(resident->live, resident->parts[RESIDENT_HEAP]);
}

/* What the allocator keeps beyond headers and padding, if those are the same part as before. */
static uint64_t suspected_free(const struct watched *watched, const struct resident *resident)
{
    double padding = watched->padding_per_byte * (double)resident->parts[RESIDENT_HEAP];
    return excess(resident->parts[RESIDENT_ALLOCATOR], (uint64_t)padding);
}

/* The shadow of memory that has been unmapped is not read. */
static uint64_t likely_cost_ns(const GArray *regions, const struct resident *resident)
{
    uint64_t spanned = 0;
    for (guint i = 0; i < regions->len; i++) {
        struct span span = g_array_index(regions, struct heap_region, i).span;
        spanned += span.end - span.start;
    }
    return MIN(resident->parts[RESIDENT_RECORDER], spanned / HEAP_PER_SHADOW) / SHADOW_BYTES_PER_NS;
}

static bool is_due(const struct watcher *watcher, const struct watched *watched,
                   const GArray *regions, const struct resident *resident, enum occasion occasion)
{
    const struct page_census *last = pages_file_get(&watcher->pages, watched->index, WASTE_AT_END);
    uint64_t total = resident_total(resident), now_ns = resident->elapsed_ns;
    uint64_t free_bytes = suspected_free(watched, resident);
    uint64_t cost_ns = likely_cost_ns(regions, resident);
    if (occasion == OCCASION_REQUEST)
        return true;
    /* The program waits for this one. Where there was little, and is, the last one can stand. */
    if (occasion == OCCASION_EXIT)
        return !last || cost_ns <= MAX(TRIFLING_COST_NS, now_ns / REST_PER_COST) ||
               absent_heap(resident) > NOTABLE_BYTES ||
               MAX(free_bytes, waste_of(last)) > MAX(NOTABLE_BYTES, total / NOTABLE_DIVISOR);
    uint64_t suspected = free_bytes + absent_heap(resident);
    bool is_news = suspected > MAX(MUCH_BYTES, total / MUCH_DIVISOR) &&
                   suspected - suspected / 4 > watched->most_suspected;
    bool is_new_peak = watched->resident == watched->resident_before &&
                       total + NOTABLE_BYTES >= resident->high_water &&
                       !pages_file_get(&watcher->pages, watched->index, WASTE_AT_PEAK);
    uint64_t rests = is_news ? REST_BEFORE_NEWS : is_new_peak ? REST_BEFORE_PEAK : REST_PER_COST;
    return now_ns >= watcher->census_end_ns + watcher->census_ns * rests;
}

/* A buffer that was being filled on the way up must not pass for untouched at the peak. */
static bool is_near_peak(const struct page_census *census, uint64_t total, uint64_t high_water)
{
    uint64_t rise = excess(high_water, total);
    return rise <= MAX(waste_of(census) / 4, NOTABLE_BYTES) &&
           rise <= MAX(total / MUCH_DIVISOR, NOTABLE_BYTES);
}

/* Whether much of what it found has surely gone. */
static bool is_outdated(const struct page_census *census, const struct resident *resident)
{
    return census->untouched / 2 > absent_heap(resident) + NOTABLE_BYTES ||
           census->pinned / 2 > resident->parts[RESIDENT_ALLOCATOR] + NOTABLE_BYTES;
}

static void save(struct watcher *watcher, const struct watched *watched, struct page_census census,
                 enum waste_moment moment, GArray *wastes)
{
    census.process.index = watched->index + 1;
    census.moment = moment;
    pages_file_put(&watcher->pages, &census, wastes);
}

static void take(struct watcher *watcher, struct watched *watched,
                 const struct breakdown_source *source, const GArray *regions,
                 struct resident *resident)
{
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), total = resident_total(resident);
    uint64_t suspected = suspected_free(watched, resident) + absent_heap(resident);
    struct page_census census;
    g_autoptr(GArray) wastes = page_census_take(source, regions, resident, &census);
    if (wastes) {
        save(watcher, watched, census, WASTE_AT_END, wastes);
        if (total > watched->peak_census_total &&
            is_near_peak(&census, total, resident->high_water)) {
            save(watcher, watched, census, WASTE_AT_PEAK, wastes);
            watched->peak_census_total = total;
        }
        uint64_t padding =
            excess(resident->parts[RESIDENT_ALLOCATOR], census.pinned + census.releasable);
        /* A small heap's padding is mostly the allocator's fixed costs. */
        watched->padding_per_byte = (double)padding / (double)MAX(resident->parts[RESIDENT_HEAP],
                                                                  MAX(padding, NOTABLE_BYTES));
        watched->most_suspected = MAX(watched->most_suspected, suspected);
    }
    watcher->census_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    watcher->census_end_ns = watcher_now(watcher);
}

void census_schedule_follow(struct watcher *watcher, struct watched *watched,
                            const struct breakdown_source *source, const GArray *regions,
                            struct resident *resident, enum occasion occasion)
{
    const struct page_census *peak = pages_file_get(&watcher->pages, watched->index, WASTE_AT_PEAK);
    if (peak && !is_near_peak(peak, watched->peak_census_total, resident->high_water)) {
        save(watcher, watched, *peak, WASTE_AT_PEAK, NULL);
        watched->peak_census_total = 0;
    }
    if (is_due(watcher, watched, regions, resident, occasion))
        take(watcher, watched, source, regions, resident);
    const struct page_census *last = pages_file_get(&watcher->pages, watched->index, WASTE_AT_END);
    if (last && last->elapsed_ns != resident->elapsed_ns && is_outdated(last, resident))
        save(watcher, watched, *last, WASTE_AT_END, NULL);
    /* A process that exits need not wait for the disk. */
    if (occasion != OCCASION_EXIT)
        pages_file_save(&watcher->pages, watcher->workspace->folder_fd);
}

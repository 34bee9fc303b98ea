#include "formats/folder/timeline.h"

#include "base/cleanup.h"
#include "base/reader.h"
#include "formats/folder/files.h"
#include "formats/ledger/stacks.h"

#include <stddef.h>
#include <string.h>
#include <sys/uio.h>

#define TIMELINE_MAGIC "HLTICKS2"

enum { TICK_HEAD_SIZE = offsetof(struct timeline_tick, samples) };

uint64_t timeline_tick_add_memory(struct timeline_tick *tick, const struct image *image,
                                  const uint64_t live[LEDGER_SPACES])
{
    /* Accounts are read one after another, so their sum can pass any heap that there ever was. */
    uint64_t peak = image->peak[LEDGER_HEAP];
    if (image->flags & LEDGER_IMAGE_THREADED)
        peak += peak / LEDGER_PEAK_MARGIN_DIVISOR;
    uint64_t heap = MIN(live[LEDGER_HEAP], peak);
    tick->heap += heap;
    tick->mapped += live[LEDGER_MAPPED];
    tick->heap_high = MAX(tick->heap_high, tick->heap);
    return heap;
}

void timeline_tick_offer(struct timeline_tick *tick, struct candidate site)
{
    if (site.score > timeline_tick_least(tick))
        tick->sample_count =
            shortlist_offer(tick->samples, tick->sample_count, TIMELINE_SAMPLES, site);
}

void timeline_tick_add_tally(struct timeline_tick *tick, uint32_t image_index,
                             const struct image *image, const struct tally *tally, bool running)
{
    uint64_t live[LEDGER_SPACES] = {0};
    for (uint32_t i = 0; i < tally->sites->len; i++) {
        const struct account *total = &tally->rows[i].account;
        live[tally_space(tally, i)] += total->live;
        if (tally_space(tally, i) != LEDGER_HEAP)
            continue;
        timeline_counts_add(&tick->counts, timeline_counts_of(total));
        if (running)
            timeline_tick_offer(tick, (struct candidate){image_index, i + 1, total->live});
    }
    if (running)
        timeline_tick_add_memory(tick, image, live);
}

struct kept_tick {
    uint64_t elapsed_ns;
    uint8_t *bytes; /* As in the file. */
    size_t size;
};

static struct kept_tick keep(const struct timeline_tick *tick)
{
    size_t front = TICK_HEAD_SIZE + tick->sample_count * sizeof *tick->samples;
    size_t back = tick->busy_count * sizeof *tick->busy;
    uint8_t *bytes = g_malloc(front + back);
    memcpy(mempcpy(bytes, tick, front), tick->busy, back);
    return (struct kept_tick){tick->elapsed_ns, bytes, front + back};
}

static void kept_tick_deinit(void *kept)
{
    g_clear_pointer(&((struct kept_tick *)kept)->bytes, g_free);
}

static bool read_tick(struct reader *reader, struct timeline_tick *tick)
{
    return folder_file_take(reader, tick, TICK_HEAD_SIZE) &&
           tick->sample_count <= G_N_ELEMENTS(tick->samples) && tick->busy_count <= TIMELINE_BUSY &&
           folder_file_take(reader, tick->samples, tick->sample_count * sizeof *tick->samples) &&
           folder_file_take(reader, tick->busy, tick->busy_count * sizeof *tick->busy);
}

GArray *timeline_create(void)
{
    GArray *timeline = g_array_new(FALSE, FALSE, sizeof(struct kept_tick));
    g_array_set_clear_func(timeline, kept_tick_deinit);
    return timeline;
}

static struct kept_tick *tick_at(const GArray *timeline, uint32_t index)
{
    return &g_array_index(timeline, struct kept_tick, index);
}

void timeline_get(const GArray *timeline, uint32_t index, struct timeline_tick *tick)
{
    const struct kept_tick *kept = tick_at(timeline, index);
    read_tick(&(struct reader){kept->bytes, .size = kept->size}, tick);
}

/* Thinning cuts the time until `end_ns` into equal stretches and keeps the last tick of each. */
static bool ends_stretch(const GArray *timeline, uint32_t index, uint64_t end_ns, uint32_t count)
{
    uint64_t stretch_ns = end_ns / count + 1;
    uint64_t next_ns =
        index + 1 < timeline->len ? tick_at(timeline, index + 1)->elapsed_ns : end_ns;
    return tick_at(timeline, index)->elapsed_ns / stretch_ns < MIN(next_ns, end_ns) / stretch_ns;
}

static void thin(GArray *timeline)
{
    uint64_t end_ns = tick_at(timeline, timeline->len - 1)->elapsed_ns, high = 0;
    uint32_t kept = 0;
    struct timeline_tick tick = {0};
    for (uint32_t i = 0; i < timeline->len; i++) {
        timeline_get(timeline, i, &tick);
        kept_tick_deinit(tick_at(timeline, i));
        tick.heap_high = high = MAX(high, tick.heap_high);
        if (i + 1 < timeline->len && !ends_stretch(timeline, i, end_ns, TIMELINE_CAPACITY / 2))
            continue;
        *tick_at(timeline, kept++) = keep(&tick);
        high = 0;
    }
    g_array_set_size(timeline, kept);
}

void timeline_append(GArray *timeline, const struct timeline_tick *tick, uint32_t *saved)
{
    struct kept_tick kept = keep(tick);
    if (g_array_append_val(timeline, kept)->len < TIMELINE_CAPACITY)
        return;
    thin(timeline);
    *saved = 0;
}

static bool write_ticks(int fd, const GArray *timeline, uint32_t first)
{
    struct iovec parts[TIMELINE_CAPACITY];
    int count = 0;
    size_t size = 0;
    for (uint32_t i = first; i < timeline->len; i++) {
        parts[count++] = (struct iovec){tick_at(timeline, i)->bytes, tick_at(timeline, i)->size};
        size += tick_at(timeline, i)->size;
    }
    return fd >= 0 && writev(fd, parts, count) == (ssize_t)size;
}

void timeline_save(const GArray *timeline, uint32_t *saved, int folder_fd)
{
    if (*saved == timeline->len)
        return;
    CLEANUP(fd_close)
    int fd = folder_update_begin(folder_fd, FOLDER_TIMELINE, TIMELINE_MAGIC, !*saved);
    bool whole =
        write_ticks(fd, timeline, *saved) && folder_update_end(folder_fd, FOLDER_TIMELINE, !*saved);
    /* Half a tick would garble those that follow it, so the next try starts afresh. */
    *saved = whole ? timeline->len : 0;
}

void timeline_read(GArray *timeline, int folder_fd)
{
    struct reader reader;
    G_GNUC_UNUSED g_autofree uint8_t *bytes =
        folder_file_load(folder_fd, FOLDER_TIMELINE, TIMELINE_MAGIC, &reader);
    struct timeline_tick tick = {0};
    for (uint64_t before_ns = 0; timeline->len < TIMELINE_CAPACITY && read_tick(&reader, &tick) &&
                                 tick.elapsed_ns > before_ns;
         before_ns = tick.elapsed_ns) {
        struct kept_tick kept = keep(&tick);
        g_array_append_val(timeline, kept);
    }
}

static struct site_id site_of(const GPtrArray *site_ids, uint32_t image, uint32_t site)
{
    if (!site_ids)
        return (struct site_id){site};
    return (struct site_id){
        image < site_ids->len ? id_map_get(g_ptr_array_index(site_ids, image), site) : 0};
}

static void add_activity(struct profile *profile, struct site_id site, uint32_t tick,
                         struct timeline_counts counts)
{
    profile_add_activity(profile, (struct activity){site, tick, counts.allocations,
                                                    counts.allocated, counts.temporary});
}

/* A site's first activity is preceded by a row of zeros, at the last tick before it began. */
static void export_activities(const struct timeline_tick *source, const GPtrArray *site_ids,
                              GHashTable *begun, struct profile *profile)
{
    uint32_t tick = profile->ticks->len - 1;
    add_activity(profile, (struct site_id){0}, tick, source->counts);
    for (size_t i = 0; i < source->busy_count; i++) {
        const struct timeline_activity *busy = &source->busy[i];
        struct site_id site = site_of(site_ids, busy->image, busy->site);
        if (!site.index)
            continue;
        uint32_t idle = g_hash_table_add(begun, GUINT_TO_POINTER(site.index)) ? tick - 1 : 0;
        while (idle && profile_tick(profile, idle)->elapsed_ns > busy->idle_ns)
            idle--;
        if (idle)
            add_activity(profile, site, idle, (struct timeline_counts){0});
        add_activity(profile, site, tick, busy->counts);
    }
}

static int compare_activities(const void *left, const void *right)
{
    uint32_t a = ((const struct activity *)left)->site.index;
    uint32_t b = ((const struct activity *)right)->site.index;
    return (a > b) - (a < b);
}

/* Puts a tick's samples in order of site, in which alike ticks compress well. Comparing them would
 * be most of the work of reading a small recording. */
struct sorter {
    uint64_t *is_sampled; /* A bit for each site. */
    uint16_t *places;     /* By site: its place among the tick's samples. */
};

static void export_samples(const struct timeline_tick *source, const GPtrArray *site_ids,
                           struct sorter sorter, struct tick *tick, struct profile *profile)
{
    for (size_t i = 0; i < source->sample_count; i++) {
        uint32_t site = site_of(site_ids, source->samples[i].image, source->samples[i].site).index;
        sorter.is_sampled[site / 64] |= (uint64_t)(site != 0) << site % 64;
        sorter.places[site] = i;
    }
    struct sample samples[G_N_ELEMENTS(source->samples)];
    for (uint32_t word = 0; word <= profile->sites->len / 64; word++) {
        for (uint64_t *bits = &sorter.is_sampled[word]; *bits; *bits &= *bits - 1) {
            uint32_t site = word * 64 + __builtin_ctzll(*bits);
            samples[tick->sample_count++] =
                (struct sample){{site}, source->samples[sorter.places[site]].score};
        }
    }
    tick->first_sample = tick->sample_count ? profile->samples->len : 0;
    g_array_append_vals(profile->samples, samples, tick->sample_count);
}

static void export_tick(const struct timeline_tick *source, uint64_t high,
                        const GPtrArray *site_ids, struct sorter sorter, struct profile *profile)
{
    struct tick tick = {.elapsed_ns = source->elapsed_ns,
                        .heap = source->heap,
                        .mapped = source->mapped,
                        .resident = source->resident,
                        .heap_high = MAX(high, source->heap_high),
                        .allocations = source->counts.allocations};
    export_samples(source, site_ids, sorter, &tick, profile);
    profile_add_tick(profile, tick);
}

void timeline_export(const GArray *timeline, const struct timeline_tick *last,
                     const GPtrArray *site_ids, struct profile *profile)
{
    uint64_t high = 0;
    g_autoptr(GHashTable) begun = g_hash_table_new(NULL, NULL);
    g_autofree uint64_t *is_sampled = g_new0(uint64_t, profile->sites->len / 64 + 1);
    g_autofree uint16_t *places = g_new(uint16_t, profile->sites->len);
    struct sorter sorter = {is_sampled, places};
    uint32_t count = timeline->len;
    struct timeline_tick tick = {0}, latest;
    if (!last) {
        timeline_get(timeline, --count, &latest);
        last = &latest;
    }
    for (uint32_t i = 0; i < count; i++) {
        timeline_get(timeline, i, &tick);
        high = MAX(high, tick.heap_high);
        if (ends_stretch(timeline, i, last->elapsed_ns, TIMELINE_SEALED)) {
            export_tick(&tick, high, site_ids, sorter, profile);
            export_activities(&tick, site_ids, begun, profile);
            high = 0;
        }
    }
    export_tick(last, high, site_ids, sorter, profile);
    export_activities(last, site_ids, begun, profile);
    /* The sort is stable, and one site's counts in order of time compress well. */
    g_array_sort(profile->activities, compare_activities);
}

#include "supervisor/resident/rss_schedule.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "formats/folder/files.h"
#include "formats/ledger/built_ins.h"
#include "profile/resident.h"
#include "scan/hold/shared_words.h"

#include <fcntl.h>
#include <string.h>

/* A briefer run is measured just once, at exit. */
#define FIRST_MEASUREMENT_NS (3 * MILLISECOND_NS)
#define LONGEST_ROUND_NS SECOND_NS
#define LONGEST_WAIT_NS (5 * SECOND_NS)
#define REQUEST_WORD offsetof(struct ledger_header, measurement_wanted)

enum {
    REST_PER_COST = 200,
    REST_BEFORE_PLATEAU = 16, /* A peak that has stopped rising may be gone soon. */
    NOTABLE_CHANGE_DIVISOR = 100,
    STALE_DIVISOR = 20, /* A measurement is renewed after this part of the run, changed or not. */
    MOST_FAILURES = 3,
    MOST_FORKS = 1024, /* One within another. */
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

/* Zero if the image should not be measured now. */
static uint64_t urgency_of(const struct watcher *watcher, const struct watched *watched,
                           uint64_t now_ns)
{
    const struct image_status *status = watcher_status(watcher, watched);
    uint64_t notable = watched->resident / NOTABLE_CHANGE_DIVISOR;
    bool on_plateau = watched->resident == watched->resident_before &&
                      watched->resident > resident_total(&status->highest) + 5 * notable;
    uint64_t rest_ns = watcher->measuring_ns * (on_plateau ? REST_BEFORE_PLATEAU : REST_PER_COST);
    if (now_ns < MAX(watcher->measured_ns + rest_ns, FIRST_MEASUREMENT_NS) ||
        status->latest.at_exit || watched->failures >= MOST_FAILURES)
        return 0;
    uint64_t change = distance(watched->resident, resident_total(&status->latest)) +
                      distance(watched->live, status->latest.live);
    if (change > notable)
        return change;
    return now_ns - status->latest.elapsed_ns > now_ns / STALE_DIVISOR;
}

void rss_schedule_measure_all(struct watcher *watcher)
{
    uint64_t start_ns = watcher_now(watcher);
    while (watcher_now(watcher) - start_ns < LONGEST_ROUND_NS) {
        struct watched *largest = NULL;
        FOR_EACH_WATCHED (watched, watcher)
            if (!watched->ended && watched->tried_ns < start_ns &&
                !watcher_status(watcher, watched)->latest.at_exit &&
                (!largest || watched->resident > largest->resident))
                largest = watched;
        if (!largest)
            return;
        watcher_refresh(watcher, largest);
        rss_schedule_measure(watcher, largest, OCCASION_REQUEST);
    }
}

void rss_schedule_request(const char *folder, const char *ledger)
{
    CLEANUP(fd_close) int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(fd_close) int fd = open(ledger, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || !folder_is_supervised(folder_fd) || !shared_store(fd, REQUEST_WORD, 1))
        return;
    for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS;
         shared_word(fd, REQUEST_WORD) && clock_ns(CLOCK_MONOTONIC) < end_ns &&
         folder_is_supervised(folder_fd);)
        shared_wait(fd, REQUEST_WORD, 1, LONGEST_WAIT_NS / 100);
}

void rss_schedule_measure_most_urgent(struct watcher *watcher)
{
    if (shared_word(watcher->file.fd, REQUEST_WORD)) {
        rss_schedule_measure_all(watcher);
        shared_set(watcher->file.fd, REQUEST_WORD, 0);
        return;
    }
    uint64_t now_ns = watcher_now(watcher), most = 0;
    struct watched *chosen = NULL;
    FOR_EACH_WATCHED (watched, watcher) {
        uint64_t urgency = urgency_of(watcher, watched, now_ns);
        chosen = urgency > most ? watched : chosen;
        most = MAX(most, urgency);
    }
    if (chosen)
        rss_schedule_measure(watcher, chosen, OCCASION_TICK);
}

static enum heap_kind kind_named(const char *name)
{
    static const char *const names[HEAP_KINDS] = {[HEAP_KIND_GLIBC] = "glibc",
                                                  [HEAP_KIND_JEMALLOC] = "jemalloc",
                                                  [HEAP_KIND_TCMALLOC] = "tcmalloc",
                                                  [HEAP_KIND_MIMALLOC] = "mimalloc",
                                                  [HEAP_KIND_MUSL] = "musl"};
    for (enum heap_kind kind = 0; name && kind < HEAP_KINDS; kind++)
        if (names[kind] && strstr(text_basename(name), names[kind]))
            return kind;
    return HEAP_KIND_NONE;
}

static void describe_built_ins(struct ledger_file *file, const struct image *image,
                               struct breakdown_source *source)
{
    g_autoptr(GArray) list = built_ins_read(file, image, &(bool){false});
    for (guint i = 0; i < list->len; i++) {
        const struct built_in *built_in = &g_array_index(list, struct built_in, i);
        /* glibc's memory is known by its shape, whether it is linked in or not. */
        if (!built_in_serves_heap(built_in) || built_in->family == PLAN_GLIBC)
            continue;
        source->has_built_in = true;
        source->has_own_malloc |= built_in->family == PLAN_OWN_MALLOC;
        if (source->allocator == HEAP_KIND_GLIBC || source->allocator == HEAP_KIND_MUSL)
            source->allocator = kind_named(built_in->name);
    }
}

/* A forked image has its ancestor's. */
static void describe_allocators(struct ledger_file *file, struct breakdown_source *source)
{
    struct image original = *source->image;
    for (int i = 0; original.forked_from && i < MOST_FORKS; i++)
        if (!ledger_file_image(file, original.forked_from, &original))
            return;
    g_autofree char *name = ledger_file_bytes(file, original.allocator, PATH_MAX);
    source->allocator = original.allocator.size ? kind_named(name) : HEAP_KIND_GLIBC;
    source->malloc_is_glibcs = source->allocator == HEAP_KIND_GLIBC;
    describe_built_ins(file, &original, source);
    if (source->image->forked_from)
        describe_built_ins(file, source->image, source);
}

void rss_schedule_measure(struct watcher *watcher, struct watched *watched, enum occasion occasion)
{
    struct image_status *status = watcher_status(watcher, watched);
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    watched->tried_ns = watcher_now(watcher);
    CLEANUP(address_space_close) struct address_space space = {0};
    struct image image;
    struct resident resident;
    uint64_t interval =
        shared_long_word(watcher->file.fd, offsetof(struct ledger_header, sample_interval));
    struct breakdown_source source = {
        watched->pid,  &space,
        &image,        watcher->workspace->ledger_inode,
        watched->live, .sample_interval = MIN(interval, LEDGER_MAX_SAMPLE_INTERVAL)};
    g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(struct heap_region));
    bool measured = ledger_file_image(&watcher->file, status->offset, &image) &&
                    address_space_open(&space, watched->pid, &(struct error){{0}});
    if (measured) {
        describe_allocators(&watcher->file, &source);
        measured = breakdown_measure(&source, &resident, regions);
    }
    watcher->measuring_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    watcher->measured_ns = watcher_now(watcher);
    watched->failures = measured ? 0 : watched->failures + 1;
    if (!measured)
        return;
    resident.elapsed_ns = watched->tried_ns;
    resident.at_exit = occasion == OCCASION_EXIT;
    census_schedule_follow(watcher, watched, &source, regions, &resident, occasion);
    older_heap_apply(&watched->older, &source, regions, occasion != OCCASION_TICK, &resident);
    status->latest = resident;
    if (resident_total(&resident) > resident_total(&status->highest))
        status->highest = resident;
    run_status_save(&watcher->status, watched->index);
}

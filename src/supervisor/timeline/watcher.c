#include "supervisor/timeline/watcher.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/command_line.h"
#include "process/procfs/ending.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/survey.h"

#include <sys/wait.h>
#include <unistd.h>

#define SHORTEST_TICK_NS MILLISECOND_NS
/* Later ticks are kept more rarely than this, but processes and peaks should be noticed. */
#define LONGEST_TICK_NS (250 * MILLISECOND_NS)
/* The gap is also at least so many times a tick's cost: once for each such time so far. A short
 * run needs its ticks close together, and a long one must hardly feel them. */
#define TIME_PER_IDLENESS_NS (15 * MILLISECOND_NS)
#define LONGEST_SAVING_GAP_NS (100 * MILLISECOND_NS)

enum {
    TICKS_PER_RUN = 100,       /* The gap between ticks is this part of the time so far. */
    FEWEST_TICKS_PER_RUN = 24, /* Or this part at most, where ticks are dear: growth needs them. */
    TITLES_PER_LIFE = 4,       /* Likewise, between readings of a title. */
    LEAST_IDLE_PER_BUSY = 16,
    MOST_IDLE_PER_BUSY = 80,
};

/* An image that has ended waits for its last reading under a key that no pid has. */
static gpointer ended_key(const struct watched *watched)
{
    return GSIZE_TO_POINTER((uint64_t)(watched->index + 1) << 32);
}

static void watched_destroy(gpointer data)
{
    struct watched *watched = data;
    fd_close(&watched->ending_fd);
    site_selector_deinit(&watched->selector);
    history_deinit(&watched->history);
    meter_deinit(&watched->meter);
    g_free(watched);
}

void watcher_init(struct watcher *watcher, const struct workspace *workspace, char **command)
{
    *watcher = (struct watcher){.workspace = workspace,
                                .timeline = timeline_create(),
                                .running = g_hash_table_new_full(NULL, NULL, NULL, watched_destroy),
                                .just_ended = g_hash_table_new(NULL, NULL),
                                .programs = g_hash_table_new(NULL, NULL),
                                .due_ns = SHORTEST_TICK_NS};
    history_file_init(&watcher->history);
    pages_file_init(&watcher->pages);
    ledger_file_init(&watcher->file, workspace->ledger_fd);
    run_status_create(&watcher->status, workspace->folder_fd, command);
}

uint64_t watcher_now(const struct watcher *watcher)
{
    return clock_ns(CLOCK_MONOTONIC) - watcher->workspace->start_ns;
}

static void set_ending(struct image_status *status, int wait_status)
{
    status->ending = WIFEXITED(wait_status) ? ENDING_EXITED : ENDING_KILLED;
    status->ending_code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status);
}

static void mark_ended(struct watcher *watcher, struct watched *watched, uint64_t end_ns)
{
    watched->ended = true;
    watcher_status(watcher, watched)->end_ns = end_ns;
    run_status_save(&watcher->status, watched->index);
}

/* For a process that has gone without this one having waited for it. */
static void mark_gone(struct watcher *watcher, struct watched *watched, uint64_t end_ns)
{
    int wait_status = 0;
    if (ending_status(watched->pid, watched->ending_fd, &wait_status))
        set_ending(watcher_status(watcher, watched), wait_status);
    mark_ended(watcher, watched, end_ns);
}

static void free_pid(struct watcher *watcher, struct watched *watched)
{
    g_hash_table_steal(watcher->running, GUINT_TO_POINTER(watched->pid));
    g_hash_table_insert(watcher->running, ended_key(watched), watched);
}

static void watch(struct watcher *watcher, uint64_t offset, struct pid_finder *finder)
{
    uint32_t index = watcher->status.images->len + watcher->status.summed;
    struct image image;
    bool is_readable = ledger_file_image(&watcher->file, offset, &image);
    uint32_t pid = is_readable ? pid_finder_find(finder, image.pid_namespace, image.pid) : 0;
    struct watched *replaced = g_hash_table_lookup(watcher->running, GUINT_TO_POINTER(pid));
    gpointer program = g_hash_table_lookup(watcher->programs, GSIZE_TO_POINTER(image.forked_from));
    struct image_status status = {offset,
                                  .summed_before = watcher->status.summed,
                                  .local_pid = pid,
                                  .program = program ? GPOINTER_TO_SIZE(program) : offset,
                                  .is_late = (image.flags & LEDGER_IMAGE_LATE) != 0,
                                  .has_replaced = replaced && !(image.flags & LEDGER_IMAGE_FORKED)};
    g_hash_table_insert(watcher->programs, GSIZE_TO_POINTER(offset),
                        GSIZE_TO_POINTER(status.program));
    g_array_append_val(watcher->status.images, status);
    run_status_save(&watcher->status, index);
    if (!is_readable)
        return;
    unrecorded_note_image(&watcher->unrecorded, pid, &image,
                          replaced ? watcher_status(watcher, replaced)->offset : 0);
    if (replaced) {
        watcher_status(watcher, replaced)->was_replaced = status.is_late && status.has_replaced;
        mark_ended(watcher, replaced, watcher_now(watcher));
        free_pid(watcher, replaced);
    }
    struct watched *watched = g_new(struct watched, 1);
    *watched = (struct watched){
        .index = index, .pid = pid, .inner_pid = image.pid, .ending_fd = ending_watch(pid)};
    history_init(&watched->history, (struct process_id){index + 1});
    meter_init(&watched->meter);
    site_selector_init(&watched->selector, &watched->meter, index);
    if (!pid)
        mark_ended(watcher, watched, watcher_now(watcher));
    g_hash_table_insert(watcher->running, pid ? GUINT_TO_POINTER(pid) : ended_key(watched),
                        watched);
}

bool watcher_discover(struct watcher *watcher)
{
    CLEANUP(pid_finder_deinit) struct pid_finder finder = {0};
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    ledger_file_list_images(&watcher->file, offsets);
    for (uint32_t i = 0; i < offsets->len; i++)
        watch(watcher, g_array_index(offsets, uint64_t, i), &finder);
    return finder.foreign != NULL;
}

/* A worker writes its title over its arguments, mostly as it starts. */
static void read_title(struct watcher *watcher, struct watched *watched, const struct image *image)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!(image->flags & LEDGER_IMAGE_FORKED) || watched->ended || now_ns < watched->title_due_ns)
        return;
    watched->title_due_ns = now_ns + (now_ns - MIN(now_ns, image->start_ns)) / TITLES_PER_LIFE;
    g_auto(GStrv) words = proc_load_words(watched->pid, "cmdline");
    struct proc_stat stat;
    if (g_strv_length(words) != 1 || !proc_stat_read(watched->pid, &stat) || !stat.is_fork)
        return;
    g_auto(GStrv) masked = command_line_mask(words);
    struct image_status *status = watcher_status(watcher, watched);
    g_strlcpy(status->title, masked[0], sizeof status->title);
    run_status_save(&watcher->status, watched->index);
}

/* Damage is not this reader's to report: sealing meets it again. */
static void read_image(struct watcher *watcher, struct watched *watched, struct timeline_tick *tick)
{
    struct image_status *status = watcher_status(watcher, watched);
    struct image image;
    if (!ledger_file_image(&watcher->file, status->offset, &image))
        return;
    watched->load = image.load;
    meter_update(&watched->meter, &watcher->file, &image);
    timeline_counts_add(&tick->counts, meter_heap_counts(&watched->meter));
    if (!watched->ended)
        watched->live = timeline_tick_add_memory(tick, &image, watched->meter.total_live);
    if (!watched->ended && !image.exiting)
        history_file_tick(&watcher->history, &watched->history, &watched->meter,
                          watcher_now(watcher));
    read_title(watcher, watched, &image);
    if (image.peak[LEDGER_HEAP] != status->peak) {
        status->peak = image.peak[LEDGER_HEAP];
        status->peak_ns = watched->ended ? status->end_ns : watcher_now(watcher);
        run_status_save(&watcher->status, watched->index);
    }
}

/* Returns the processor time that went on images that have ended, which will not recur. */
static uint64_t read_images(struct watcher *watcher, struct timeline_tick *tick)
{
    uint64_t once_ns = 0;
    g_hash_table_remove_all(watcher->just_ended);
    FOR_EACH_WATCHED (watched, watcher) {
        uint64_t resident = 0;
        if (!watched->ended && survey_resident(watched->pid, &resident)) {
            /* A process that is exiting has no memory left, but its accounts still stand. */
            watched->resident_before = watched->resident;
            watched->resident = resident ? resident : watched->resident;
            tick->resident += watched->resident;
            read_image(watcher, watched, tick);
            continue;
        }
        uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        if (!watched->ended) {
            mark_gone(watcher, watched, watcher_now(watcher));
            g_hash_table_insert(watcher->just_ended, GUINT_TO_POINTER(watched->pid),
                                GUINT_TO_POINTER(watched->index + 1));
        }
        read_image(watcher, watched, tick);
        timeline_counts_add(&watcher->ended_counts, meter_heap_counts(&watched->meter));
        if (watcher_status(watcher, watched)->is_late) {
            watcher->late_images++;
            watcher->late_load += watched->load;
        }
        g_hash_table_iter_remove(&watched_at);
        once_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
    return once_ns;
}

static void keep_tick(struct watcher *watcher, struct timeline_tick *tick)
{
    g_autoptr(GPtrArray) selectors = g_ptr_array_new();
    FOR_EACH_WATCHED (watched, watcher)
        g_ptr_array_add(selectors, &watched->selector);
    site_selectors_add_samples(selectors, tick);
    timeline_append(watcher->timeline, tick, &watcher->saved_ticks);
    watcher->kept_ns = tick->elapsed_ns;
    watcher->unkept_high = 0;
}

void watcher_save(struct watcher *watcher)
{
    timeline_save(watcher->timeline, &watcher->saved_ticks, watcher->workspace->folder_fd);
    history_file_save(&watcher->history, watcher->workspace->folder_fd);
    pages_file_save(&watcher->pages, watcher->workspace->folder_fd);
}

/* Writing costs more than taking a tick, so the quick early ones go out together. */
static void save_if_due(struct watcher *watcher, uint64_t now_ns)
{
    if (watcher->due_ns - watcher->saved_ns < MIN(now_ns, LONGEST_SAVING_GAP_NS))
        return;
    watcher_save(watcher);
    watcher->saved_ns = now_ns;
}

uint64_t watcher_rest_ns(uint64_t now_ns, uint64_t cost_ns, uint64_t most_idle_per_busy)
{
    return cost_ns * CLAMP(now_ns / TIME_PER_IDLENESS_NS, LEAST_IDLE_PER_BUSY, most_idle_per_busy);
}

static void schedule(struct watcher *watcher, uint64_t now_ns, uint64_t cost_ns)
{
    /* One slow tick must not leave a hole in the timeline. */
    watcher->cost_ns = MIN(cost_ns, (3 * watcher->cost_ns + cost_ns) / 4);
    uint64_t gap_ns = CLAMP(now_ns / TICKS_PER_RUN, SHORTEST_TICK_NS, LONGEST_TICK_NS);
    uint64_t rest_ns =
        MIN(watcher_rest_ns(now_ns, watcher->cost_ns, MOST_IDLE_PER_BUSY),
            MAX(watcher->cost_ns * LEAST_IDLE_PER_BUSY, now_ns / FEWEST_TICKS_PER_RUN));
    watcher->due_ns = now_ns + MAX(gap_ns, rest_ns);
}

void watcher_tick(struct watcher *watcher)
{
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!watcher_discover(watcher))
        before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct timeline_tick tick = {.counts = watcher->ended_counts};
    uint64_t once_ns = read_images(watcher, &tick);
    tick.elapsed_ns = watcher_now(watcher);
    tick.heap_high = watcher->unkept_high = MAX(watcher->unkept_high, tick.heap_high);
    if (tick.elapsed_ns - watcher->kept_ns >= watcher->kept_ns / TICKS_PER_RUN &&
        g_hash_table_size(watcher->running) > 0)
        keep_tick(watcher, &tick);
    schedule(watcher, tick.elapsed_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns - once_ns);
    save_if_due(watcher, tick.elapsed_ns);
}

void watcher_refresh(struct watcher *watcher, struct watched *watched)
{
    read_image(watcher, watched, &(struct timeline_tick){0});
}

uint32_t watcher_number_of(const struct watcher *watcher, uint32_t pid)
{
    const struct watched *watched = g_hash_table_lookup(watcher->running, GUINT_TO_POINTER(pid));
    return watched
               ? watched->index + 1
               : GPOINTER_TO_UINT(g_hash_table_lookup(watcher->just_ended, GUINT_TO_POINTER(pid)));
}

uint64_t watcher_note_death(struct watcher *watcher, uint32_t pid, int wait_status)
{
    watcher_discover(watcher);
    uint64_t now_ns = watcher_now(watcher);
    struct watched *watched = g_hash_table_lookup(watcher->running, GUINT_TO_POINTER(pid));
    uint32_t number = watcher_number_of(watcher, pid);
    if (!number)
        return now_ns;
    struct image_status *status = run_status_image(&watcher->status, number - 1);
    set_ending(status, wait_status);
    status->end_ns = now_ns;
    run_status_save(&watcher->status, number - 1);
    if (watched) {
        watched->ended = true;
        free_pid(watcher, watched);
    }
    return now_ns;
}

void watcher_forget(struct watcher *watcher, GHashTable *offsets)
{
    GArray *images = watcher->status.images;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < images->len; i++) {
        struct image_status status = g_array_index(images, struct image_status, i);
        uint32_t index = i + status.summed_before;
        if (!g_hash_table_contains(offsets, GSIZE_TO_POINTER(status.offset))) {
            status.summed_before = index - kept;
            g_array_index(images, struct image_status, kept++) = status;
            continue;
        }
        g_hash_table_add(numbers, GUINT_TO_POINTER(index + 1));
        g_hash_table_remove(watcher->programs, GSIZE_TO_POINTER(status.offset));
        unrecorded_forget(&watcher->unrecorded, status.offset);
        for (enum waste_moment moment = 0; moment < WASTE_MOMENTS; moment++)
            if (pages_file_get(&watcher->pages, index, moment))
                pages_file_put(&watcher->pages,
                               &(struct page_census){{index + 1}, .moment = moment}, NULL);
    }
    history_file_forget(&watcher->history, numbers);
    watcher->status.summed += images->len - kept;
    g_array_set_size(images, kept);
}

void watcher_note_end(struct watcher *watcher, uint64_t end_ns)
{
    watcher_discover(watcher);
    FOR_EACH_WATCHED (watched, watcher)
        if (!watched->ended)
            mark_gone(watcher, watched, end_ns);
    /* Sealing can use the memory. */
    g_hash_table_remove_all(watcher->running);
}

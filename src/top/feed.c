#include "top/feed.h"

#include "analysis/growth.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/folder.h"
#include "process/survey.h"

enum { MOST_MOMENTS = 4096 };

struct reading {
    uint64_t key, live, allocations;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return mix(hash, text ? g_str_hash(text) : 0);
}

static uint64_t *hash_stacks(const struct profile *profile)
{
    g_autofree uint64_t *frames = g_new0(uint64_t, profile->frames->len);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        frames[id.index] =
            mix_text(mix(1, frame->address), profile_module(profile, frame->module)->path);
    }
    uint64_t *stacks = g_new0(uint64_t, profile->stacks->len);
    for (struct stack_id id = {1}; id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        stacks[id.index] = mix(stacks[stack->caller.index], frames[stack->frame.index]);
    }
    return stacks;
}

/* By site id. */
static GArray *take_readings(const struct profile *profile)
{
    g_autofree uint64_t *stacks = hash_stacks(profile);
    GArray *readings =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct reading)), profile->sites->len);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        uint64_t key =
            mix(stacks[site->stack.index], site->process.index * 2ULL + site->main_thread);
        g_array_index(readings, struct reading, id.index) =
            (struct reading){mix_text(mix_text(key, site->thread), site->call), site->account.live,
                             site->account.allocations};
    }
    return readings;
}

/* Most sites keep their ids, so `by_key` is filled only when one has not. */
static struct reading find_earlier(const GArray *earlier, uint32_t index, uint64_t key,
                                   GHashTable *by_key)
{
    struct reading *all = (struct reading *)earlier->data;
    if (index < earlier->len && all[index].key == key)
        return all[index];
    for (uint32_t i = g_hash_table_size(by_key) ? earlier->len : 1; i < earlier->len; i++)
        g_hash_table_insert(by_key, GSIZE_TO_POINTER(all[i].key), &all[i]);
    const struct reading *found = g_hash_table_lookup(by_key, GSIZE_TO_POINTER(key));
    return found ? *found : (struct reading){0};
}

static double per_second(uint64_t count, uint64_t time_ns)
{
    return time_ns ? (double)count * (double)SECOND_NS / (double)time_ns : 0;
}

static void compare_readings(struct feed *feed, const GArray *before, uint64_t gap_ns)
{
    g_autoptr(GHashTable) before_by_key = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) marked_by_key = g_hash_table_new(NULL, NULL);
    g_array_set_size(feed->changes, feed->latest->len);
    for (uint32_t i = 1; i < feed->latest->len; i++) {
        struct reading now = g_array_index(feed->latest, struct reading, i);
        uint64_t earlier = find_earlier(before, i, now.key, before_by_key).allocations;
        g_array_index(feed->changes, struct change, i) = (struct change){
            .growth =
                (int64_t)(now.live - find_earlier(feed->marked, i, now.key, marked_by_key).live),
            .rate = per_second(now.allocations - MIN(earlier, now.allocations), gap_ns)};
    }
}

/* Returns whether any process runs. */
static bool add_moment(struct feed *feed)
{
    const struct profile *profile = &feed->profile;
    struct moment moment = {.elapsed_ns = profile->duration_ns};
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        uint64_t resident = 0;
        if (process->ending == ENDING_RUNNING && survey_resident(process->pid, &resident))
            moment.resident += MAX(resident, 1);
    }
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (site->space == SPACE_HEAP &&
            profile_process(profile, site->process)->ending == ENDING_RUNNING)
            moment.heap += site->account.live;
    }
    if (!moment.resident)
        return false;
    if (g_array_append_val(feed->history, moment)->len == MOST_MOMENTS)
        for (uint32_t i = 1; i < feed->history->len; i++)
            g_array_remove_index(feed->history, i);
    return true;
}

/* Takes over the profile. The rates of a first one are its means. */
static void adopt(struct feed *feed, struct profile *profile)
{
    uint64_t before_ns = feed->profile.duration_ns;
    g_autoptr(GArray) before = feed->latest;
    if (before) {
        paths_deinit(&feed->paths);
        profile_deinit(&feed->profile);
    } else {
        before = g_array_new(FALSE, FALSE, sizeof(struct reading));
    }
    feed->profile = *profile;
    paths_init(&feed->paths, &feed->profile, DETAIL_BRIEF, NULL);
    feed->latest = take_readings(&feed->profile);
    if (!feed->marked)
        feed->marked = g_array_ref(feed->latest);
    compare_readings(feed, before, profile->duration_ns - MIN(before_ns, profile->duration_ns));
}

static void begin(struct feed *feed, struct profile *profile)
{
    feed->changes = g_array_new(FALSE, TRUE, sizeof(struct change));
    feed->history = g_array_new(FALSE, FALSE, sizeof(struct moment));
    feed->mark_ns = profile->duration_ns;
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(profile, i);
        g_array_append_val(feed->history,
                           ((struct moment){tick->elapsed_ns, tick->heap, tick->resident}));
    }
    adopt(feed, profile);
}

/* With nothing to watch, growth is what the timeline shows. */
static void take_growth_from_timeline(struct feed *feed)
{
    struct growth growth;
    growth_init(&growth, &(struct selection){.profile = &feed->profile}, BY_LINE, DETAIL_BRIEF,
                NULL);
    for (uint32_t i = 0; i < growth.growers->len; i++) {
        const struct grower *grower = &g_array_index(growth.growers, struct grower, i);
        g_array_index(feed->changes, struct change, grower->entry.heaviest.index).growth =
            (int64_t)MIN(grower->trend.gain, INT64_MAX);
    }
    growth_deinit(&growth);
    feed->mark_ns = 0;
}

static bool read_folder(const struct feed *feed, struct profile *profile, struct error *error)
{
    profile_init(profile);
    if (!folder_read(profile, feed->folder, error)) {
        profile_deinit(profile);
        return false;
    }
    symbolizer_resolve(feed->symbolizer, profile);
    return true;
}

bool feed_init_live(struct feed *feed, const char *folder, const struct symbolizer_options *symbols,
                    struct error *error)
{
    *feed = (struct feed){.folder = g_strdup(folder), .symbolizer = symbolizer_create(symbols)};
    struct profile profile;
    if (!read_folder(feed, &profile, error))
        return false;
    begin(feed, &profile);
    if (!add_moment(feed)) {
        g_clear_pointer(&feed->folder, g_free);
        take_growth_from_timeline(feed);
    }
    return true;
}

void feed_init_finished(struct feed *feed, struct profile *profile)
{
    *feed = (struct feed){0};
    begin(feed, profile);
    take_growth_from_timeline(feed);
}

void feed_deinit(struct feed *feed)
{
    if (feed->latest) {
        paths_deinit(&feed->paths);
        profile_deinit(&feed->profile);
        g_array_unref(feed->latest);
        g_array_unref(feed->marked);
        g_array_unref(feed->changes);
        g_array_unref(feed->history);
    }
    g_clear_pointer(&feed->symbolizer, symbolizer_destroy);
    g_free(feed->folder);
    *feed = (struct feed){0};
}

/* A later run may have taken the folder's name. */
static bool read_same_run(const struct feed *feed, struct profile *profile)
{
    if (!read_folder(feed, profile, &(struct error){{0}}))
        return false;
    if (profile->start_unix_ns == feed->profile.start_unix_ns)
        return true;
    profile_deinit(profile);
    return false;
}

void feed_update(struct feed *feed)
{
    struct profile profile;
    if (!feed->folder)
        return;
    bool is_there = read_same_run(feed, &profile);
    if (is_there)
        adopt(feed, &profile);
    if (!is_there || !add_moment(feed))
        g_clear_pointer(&feed->folder, g_free);
}

void feed_mark(struct feed *feed)
{
    g_array_unref(feed->marked);
    feed->marked = g_array_ref(feed->latest);
    feed->mark_ns = feed->profile.duration_ns;
    feed->is_marked = true;
    for (uint32_t i = 0; i < feed->changes->len; i++)
        g_array_index(feed->changes, struct change, i).growth = 0;
}

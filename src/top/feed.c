#include "top/feed.h"

#include "analysis/growth/growth.h"
#include "formats/folder/spool.h"
#include "formats/input.h"
#include "process/procfs/survey.h"

#include <string.h>

/* Returns whether any process ran as the profile was read, even if it has ended since. */
static bool add_moment(struct feed *feed)
{
    const struct profile *profile = &feed->profile;
    struct moment moment = {.elapsed_ns = profile->duration_ns};
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        uint64_t resident = 0;
        if (process->ending == ENDING_RUNNING && survey_resident(process->local_pid, &resident))
            moment.resident += MAX(resident, 1);
    }
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (site->space == SPACE_HEAP &&
            profile_process(profile, site->process)->ending == ENDING_RUNNING)
            moment.heap += site->account.live;
    }
    if (moment.resident)
        moments_add(feed->history, moment);
    return profile_is_running(profile);
}

static void add_ticks(struct feed *feed)
{
    for (uint32_t i = 1; i < feed->profile.ticks->len; i++) {
        const struct tick *tick = profile_tick(&feed->profile, i);
        moments_add(feed->history, (struct moment){tick->elapsed_ns, tick->heap, tick->resident});
    }
}

/* Takes over the profile. The rates of a first one are its means. */
static void adopt(struct feed *feed, struct profile *profile)
{
    uint64_t before_ns = feed->profile.duration_ns;
    g_autoptr(GArray) before = feed->latest;
    if (before) {
        paths_deinit(&feed->paths);
        profile_deinit(&feed->profile);
        g_array_unref(feed->changes);
    }
    feed->profile = *profile;
    paths_init(&feed->paths, &feed->profile, feed->detail, NULL);
    feed->latest = readings_take(&feed->profile);
    if (!feed->marked)
        feed->marked = g_array_ref(feed->latest);
    feed->changes = readings_compare(feed->latest, feed->marked, before,
                                     profile->duration_ns - MIN(before_ns, profile->duration_ns));
}

static void begin(struct feed *feed, struct profile *profile)
{
    feed->history = g_array_new(FALSE, FALSE, sizeof(struct moment));
    feed->mark_ns = profile->duration_ns;
    adopt(feed, profile);
    add_ticks(feed);
}

/* With nothing to watch, growth is what the timeline shows. */
static void take_growth_from_timeline(struct feed *feed)
{
    struct growth growth;
    growth_init(&growth, &feed->paths, &(struct selection){.profile = &feed->profile}, BY_LINE);
    for (uint32_t i = 1; i < feed->changes->len; i++)
        g_array_index(feed->changes, struct change, i).growth =
            (int64_t)MIN(growth.site_gains[i], INT64_MAX);
    growth_deinit(&growth);
    feed->mark_ns = 0;
}

static bool read_recording(const struct feed *feed, const char *path, struct profile *profile,
                           struct error *error)
{
    profile_init(profile);
    if (!input_read(profile, path, false, error)) {
        profile_deinit(profile);
        return false;
    }
    symbolizer_resolve(feed->symbolizer, profile);
    return true;
}

bool feed_init_live(struct feed *feed, const char *folder, const struct symbolizer_options *symbols,
                    enum detail detail, struct error *error)
{
    *feed = (struct feed){
        .folder = g_strdup(folder), .symbolizer = symbolizer_create(symbols), .detail = detail};
    struct profile profile;
    if (!read_recording(feed, folder, &profile, error))
        return false;
    begin(feed, &profile);
    if (!add_moment(feed)) {
        g_clear_pointer(&feed->folder, g_free);
        take_growth_from_timeline(feed);
    }
    return true;
}

void feed_init_finished(struct feed *feed, struct profile *profile, enum detail detail)
{
    *feed = (struct feed){.detail = detail};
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
}

/* Another run may have taken the name. */
static bool adopt_same_run(struct feed *feed, const char *path)
{
    struct profile profile;
    if (!read_recording(feed, path, &profile, &(struct error){{0}}))
        return false;
    bool is_same = profile.start_unix_ns == feed->profile.start_unix_ns;
    if (is_same)
        adopt(feed, &profile);
    else
        profile_deinit(&profile);
    return is_same;
}

static bool adopt_sealed_file(struct feed *feed)
{
    g_autofree char *path = spool_sealed_path(feed->folder);
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) && adopt_same_run(feed, path);
}

void feed_update(struct feed *feed)
{
    if (!feed->folder)
        return;
    bool has_folder = adopt_same_run(feed, feed->folder);
    if (has_folder && add_moment(feed))
        return;
    /* A folder that is being removed may have lost its timeline already. */
    if (!has_folder || !feed->profile.duration_ns)
        feed->is_lost = !adopt_sealed_file(feed) && !has_folder;
    add_ticks(feed);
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

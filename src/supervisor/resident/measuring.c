#include "supervisor/resident/measuring.h"

static void measure(struct watcher *watcher, struct watched *watched, bool at_exit)
{
    if (rss_schedule_measure(&watcher->schedule, watched->pid, &watched->reading,
                             watcher_status(watcher, watched), at_exit))
        run_status_save(&watcher->status, watched->index);
}

void measuring_take_most_urgent(struct watcher *watcher)
{
    uint64_t now_ns = watcher_now(watcher);
    struct watched *chosen = NULL;
    uint64_t most = 0;
    GHashTableIter images;
    g_hash_table_iter_init(&images, watcher->running);
    for (gpointer value; g_hash_table_iter_next(&images, NULL, &value);) {
        struct watched *watched = value;
        uint64_t urgency = rss_schedule_urgency(&watcher->schedule, &watched->reading,
                                                watcher_status(watcher, watched), now_ns);
        if (urgency > most) {
            most = urgency;
            chosen = watched;
        }
    }
    if (chosen)
        measure(watcher, chosen, false);
}

/* Returns NULL if several namespaces have such a process. */
static struct watched *find_by_inner_pid(const struct watcher *watcher, uint32_t inner_pid)
{
    struct watched *found = NULL;
    GHashTableIter images;
    g_hash_table_iter_init(&images, watcher->running);
    for (gpointer value; g_hash_table_iter_next(&images, NULL, &value);) {
        struct watched *watched = value;
        if (watched->ended || watched->inner_pid != inner_pid)
            continue;
        if (found)
            return NULL;
        found = watched;
    }
    return found;
}

const struct watched *measuring_take_at_exit(struct watcher *watcher, uint32_t inner_pid)
{
    watcher_discover(watcher);
    struct watched *watched = find_by_inner_pid(watcher, inner_pid);
    if (watched) {
        watcher_refresh(watcher, watched);
        measure(watcher, watched, true);
    }
    return watched;
}

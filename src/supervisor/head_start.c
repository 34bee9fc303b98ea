#include "supervisor/head_start.h"

#include "base/clock.h"
#include "base/proc_stat.h"
#include "formats/heap_file.h"
#include "formats/ledger_profile.h"
#include "supervisor/headroom.h"

/* The libraries' destructors run after the process has called. */
#define LOOK_FOR_NS (50 * MILLISECOND_NS)
#define BETWEEN_LOOKS_NS (MILLISECOND_NS / 4)

void head_start_expect(struct head_start *start, const struct watcher *watcher, uint32_t pid)
{
    start->pid = pid;
    start->look_until_ns = watcher_now(watcher) + LOOK_FOR_NS;
}

uint64_t head_start_patience_ns(const struct head_start *start, const struct watcher *watcher)
{
    return watcher_now(watcher) < start->look_until_ns ? BETWEEN_LOOKS_NS : UINT64_MAX;
}

bool head_start_is_due(struct head_start *start, const struct watcher *watcher)
{
    struct proc_stat stat;
    if (watcher_now(watcher) >= start->look_until_ns || !proc_stat_read(start->pid, &stat) ||
        !stat.is_leaving)
        return false;
    start->look_until_ns = 0;
    start->wait_status = stat.wait_status;
    return watcher_has_only(watcher, start->pid);
}

void head_start_read(struct head_start *start, const struct watcher *watcher)
{
    struct run_status status = watcher_foresee_end(watcher, start->pid, start->wait_status);
    /* The kernel needs the other core. */
    struct ledger_source source = {watcher->workspace->ledger_fd, "", &status, watcher->timeline,
                                   .keeps_to_one_core = true};
    headroom_reserve(source.fd);
    profile_init(&start->profile);
    start->image_count = status.images->len;
    if (!ledger_read_profile(&start->profile, &source, &(struct error){{0}}))
        head_start_drop(start);
    else if (proc_stat_read(start->pid, &(struct proc_stat){0}))
        start->packed_stacks = heap_file_pack_stacks(&start->profile);
    g_array_unref(status.images);
}

void head_start_note_death(struct head_start *start, uint32_t pid, int wait_status)
{
    if (pid == start->pid)
        start->look_until_ns = 0;
    if (pid != start->pid || wait_status != start->wait_status)
        head_start_drop(start);
}

void head_start_drop(struct head_start *start)
{
    profile_deinit(&start->profile);
    g_clear_pointer(&start->packed_stacks, g_bytes_unref);
    start->image_count = 0;
}

bool head_start_take(struct head_start *start, const struct watcher *watcher,
                     struct profile *profile)
{
    if (!start->image_count || start->image_count != watcher->status.images->len) {
        head_start_drop(start);
        return false;
    }
    profile_deinit(profile);
    *profile = start->profile;
    *start = (struct head_start){.packed_stacks = start->packed_stacks};
    return true;
}

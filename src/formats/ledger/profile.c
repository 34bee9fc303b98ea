#include "formats/ledger/profile.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/folder/scan_file.h"
#include "formats/ledger/assembly.h"
#include "formats/ledger/built_ins.h"
#include "formats/ledger/events.h"
#include "formats/ledger/hidden_memory.h"
#include "formats/ledger/notes.h"
#include "formats/ledger/summed.h"
#include "profile/histogram.h"
#include "profile/leaks.h"
#include "profile/resident.h"
#include "profile/ticks.h"
#include "profile/waste.h"

/* The folder's timeline lacks at most so much of a watched run, and this part of it. */
#define LONGEST_SAVING_LAG_NS SECOND_NS

enum { TICK_GAP_DIVISOR = 50 };

/* The last tick shows the processes that nobody saw end or, failing those, the last one to. */
static struct process_id find_last_to_end(const struct profile *profile)
{
    struct process_id last = {0};
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        uint64_t latest_ns = profile_process(profile, last)->end_ns;
        if (process->ending == ENDING_REPLACED)
            continue;
        if (!process->end_ns)
            return (struct process_id){0};
        if (process->end_ns > latest_ns ||
            (process->end_ns == latest_ns && was_seen_to_die(process)))
            last = id;
    }
    return last;
}

/* As the folder's files count images. */
static uint32_t index_of(const GArray *entries, uint32_t place)
{
    return place + g_array_index(entries, struct ledger_entry, place).status.summed_before;
}

static void add_images(struct assembly *assembly, GArray *entries)
{
    struct ledger_entry *all = (struct ledger_entry *)entries->data;
    uint32_t largest = 0;
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < entries->len; i++) {
        if (all[i].process.index)
            ledger_read_built_ins(assembly->profile, &assembly->file, &all[i]);
        while (assembly->site_ids->len < index_of(entries, i))
            g_ptr_array_add(assembly->site_ids, g_array_ref(none));
        g_ptr_array_add(assembly->site_ids, g_array_new(FALSE, TRUE, sizeof(uint32_t)));
        if (all[i].image.counts[LEDGER_STACKS] >= all[largest].image.counts[LEDGER_STACKS])
            largest = i;
    }
    for (uint32_t i = 0; i < entries->len; i++)
        if (i != largest)
            assembly_add_image(assembly, &all[i], index_of(entries, i));
    if (entries->len > 0)
        assembly_add_image(assembly, &all[largest], index_of(entries, largest));
    histogram_sort_bars(assembly->profile);
    short_lived_book(assembly->profile, &assembly->short_lives);
}

static void add_scans(struct assembly *assembly, const GArray *entries, GHashTable *scans)
{
    for (uint32_t i = 0; i < entries->len; i++) {
        const struct ledger_entry *entry = &g_array_index(entries, struct ledger_entry, i);
        uint32_t next = assembly->profile->scans->len;
        if (entry->process.index)
            scan_file_merge(scans, entry->image.offset, entry->process,
                            g_ptr_array_index(assembly->site_ids, index_of(entries, i)),
                            assembly->profile);
        if (next < assembly->profile->scans->len)
            profile_scan(assembly->profile, next)->at_exit &= entry->image.exiting;
    }
    leaks_book(assembly->profile);
}

static void add_pages(struct assembly *assembly, const GArray *entries,
                      const struct pages_file *pages)
{
    for (uint32_t i = 0; pages && i < entries->len; i++) {
        struct process_id process = g_array_index(entries, struct ledger_entry, i).process;
        if (process.index)
            pages_file_export(pages, index_of(entries, i), process,
                              g_ptr_array_index(assembly->site_ids, index_of(entries, i)),
                              assembly->profile);
    }
    waste_book(assembly->profile);
}

static void add_summary(struct assembly *assembly, const struct run_status *status,
                        uint64_t taken_out)
{
    struct profile *profile = assembly->profile;
    uint32_t first_site = profile->sites->len, first_process = profile->processes->len;
    ledger_add_summed(&assembly->merger, status, taken_out);
    assembly->heap_peaks = g_renew(uint64_t, assembly->heap_peaks, profile->processes->len);
    for (uint32_t i = first_process; i < profile->processes->len; i++)
        assembly->heap_peaks[i] = 0;
    for (struct site_id id = {first_site}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        const struct account *account = &site->account;
        if (site->space != SPACE_HEAP)
            continue;
        assembly->heap_peaks[site->process.index] += account->peak;
        timeline_counts_add(
            &assembly->last_tick.counts,
            (struct timeline_counts){account->allocations, account->allocated, account->temporary});
    }
}

/* A peak mostly falls between two ticks; the later one accounts for it. */
static void raise_ticks_to_peaks(struct profile *profile, const uint64_t *peaks)
{
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        uint64_t peak_ns = profile_process(profile, id)->peak_ns;
        if (!peak_ns && ticks_stop_early(profile))
            continue;
        uint32_t index = profile->ticks->len - 1;
        while (peak_ns && index > 1 && profile_tick(profile, index - 1)->elapsed_ns >= peak_ns)
            index--;
        struct tick *tick = profile_tick(profile, index);
        tick->heap_high = MAX(tick->heap_high, peaks[id.index]);
    }
}

static uint64_t latest_sign_of_life_ns(const struct profile *profile)
{
    uint64_t latest_ns = profile->duration_ns;
    for (uint32_t i = 1; i < profile->marks->len; i++)
        latest_ns = MAX(latest_ns, profile_mark(profile, i)->elapsed_ns);
    for (uint32_t i = 1; i < profile->scans->len; i++)
        latest_ns = MAX(latest_ns, profile_scan(profile, i)->elapsed_ns);
    return latest_ns;
}

static void add_ticks(struct assembly *assembly, const struct ledger_source *source)
{
    struct profile *profile = assembly->profile;
    const GArray *timeline = source->timeline;
    struct timeline_tick *last = &assembly->last_tick;
    uint64_t watched_ns = 0;
    if (timeline->len > 0) {
        struct timeline_tick before;
        timeline_get(timeline, timeline->len - 1, &before);
        watched_ns = before.elapsed_ns;
        last->resident = before.resident;
    }
    bool end_is_unseen = source->abandoned && !assembly->last_to_end.index && watched_ns;
    if (end_is_unseen)
        profile->duration_ns = latest_sign_of_life_ns(profile);
    last->elapsed_ns = profile->duration_ns = MAX(profile->duration_ns, watched_ns);
    /* A last tick far beyond the others would pass for a plateau and a spike. */
    bool ran_on = end_is_unseen && profile->duration_ns - watched_ns >
                                       LONGEST_SAVING_LAG_NS + watched_ns / TICK_GAP_DIVISOR;
    timeline_export(timeline, ran_on ? NULL : last, assembly->site_ids, profile);
    if (source->history)
        history_file_export(source->history, assembly->site_ids, profile);
    if (end_is_unseen)
        ledger_note_unwatched(profile, watched_ns, ran_on);
    raise_ticks_to_peaks(profile, assembly->heap_peaks);
}

/* Either the supervisor saw the last process killed, or it died with them. */
static bool was_killed(const struct assembly *assembly)
{
    const struct profile *profile = assembly->profile;
    if (assembly->last_to_end.index)
        return profile_process(profile, assembly->last_to_end)->ending == ENDING_KILLED;
    return !profile_is_running(profile);
}

bool ledger_read_profile(struct profile *profile, const struct ledger_source *source,
                         struct error *error)
{
    CLEANUP(assembly_deinit) struct assembly assembly;
    assembly_init(&assembly, profile, source->fd);
    /* First, so that they name no site that the ledger does not. */
    g_autoptr(GHashTable) scans = scan_file_read(source->status->folder_fd);
    struct ledger_header header;
    if (!ledger_file_header(&assembly.file, &header, source->name, error))
        return false;

    g_autoptr(GArray) entries = ledger_read_processes(profile, &assembly.file, &header,
                                                      source->status, source->keeps_to_status);
    assembly.heap_peaks = g_new0(uint64_t, profile->processes->len);
    assembly.start_ns = header.start_ns;
    assembly.keeps_to_one_core = source->keeps_to_one_core;
    assembly.last_to_end = find_last_to_end(profile);
    if (header.options & LEDGER_OPTION_EVENTS)
        ledger_events_attach(profile, source->fd, header.start_ns);
    add_images(&assembly, entries);
    hidden_memory_note(profile, entries);
    resident_add_ceiling(profile, source->largest_resident);
    add_scans(&assembly, entries, scans);
    add_pages(&assembly, entries, source->pages);
    add_summary(&assembly, source->status, source->keeps_to_status ? 0 : header.summed_images);
    if (source->status->command)
        add_ticks(&assembly, source);
    ledger_note_missing(profile, &assembly.file, &header, entries,
                        source->status->command && was_killed(&assembly));
    /* Without a supervisor, nobody saw when the last process ended. */
    if (!source->status->command && !profile_is_running(profile))
        profile->duration_ns = 0;
    return true;
}

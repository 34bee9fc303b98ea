#include "formats/ledger/profile.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/task.h"
#include "formats/folder/scan_file.h"
#include "formats/folder/timeline.h"
#include "formats/ledger/bars.h"
#include "formats/ledger/built_ins.h"
#include "formats/ledger/events.h"
#include "formats/ledger/hidden_memory.h"
#include "formats/ledger/labels.h"
#include "formats/ledger/notes.h"
#include "formats/ledger/python_stacks.h"
#include "formats/ledger/summed.h"
#include "profile/histogram.h"
#include "profile/leaks.h"
#include "profile/resident.h"
#include "profile/ticks.h"
#include "profile/waste.h"

#include <signal.h>
#include <string.h>

#define CALL_NAME(name, text) text,
static const char *const call_names[LEDGER_CALL_COUNT] = {LEDGER_CALLS(CALL_NAME)};

/* The folder's timeline lacks at most so much of a watched run, and this part of it. */
#define LONGEST_SAVING_LAG_NS SECOND_NS

enum { TICK_GAP_DIVISOR = 50, STACKS_WORTH_A_THREAD = 100000 };

static const enum space spaces[LEDGER_SPACES] = {SPACE_HEAP, SPACE_MAPPED, SPACE_POOLED};

struct assembly {
    struct profile *profile;
    struct ledger_file file;
    struct stack_merger merger;
    const char *calls[LEDGER_CALL_LIMIT]; /* Interned. The pools' are those of one image. */
    GPtrArray *site_ids;                  /* As timeline_export() takes them. */
    struct timeline_tick last_tick;
    struct short_lived_sample short_lives;
    uint64_t *heap_peaks; /* By process. */
    struct process_id last_to_end;
    uint64_t start_ns;
    bool keeps_to_one_core;
};

struct thread_name {
    const char *text;
    bool is_main;
};

/* Indexed by the ledger's id. */
static GArray *read_thread_names(struct assembly *assembly, struct ledger_entry *entry)
{
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(struct ledger_thread_name));
    entry->damaged |=
        !ledger_file_extend(&assembly->file, &entry->image, LEDGER_THREAD_NAMES, stored);
    GArray *names = g_array_new(FALSE, FALSE, sizeof(struct thread_name));
    struct thread_name name = {profile_intern(assembly->profile, OTHER_THREADS), false};
    g_array_append_val(names, name);
    for (uint32_t i = 0; i < MIN(stored->len, UINT16_MAX); i++) {
        const struct ledger_thread_name *raw = &g_array_index(stored, struct ledger_thread_name, i);
        g_autofree char *text = g_strndup(raw->text, sizeof raw->text);
        name = (struct thread_name){profile_intern(assembly->profile, text), raw->is_main != 0};
        g_array_append_val(names, name);
    }
    return names;
}

/* An image's stacks, by the ledger's ids. */
struct image_stacks {
    struct id_map map;
    struct python_stacks python; /* Zeroed unless it has any. */
};

static void image_stacks_deinit(struct image_stacks *stacks)
{
    id_map_deinit(&stacks->map);
    python_stacks_deinit(&stacks->python);
}

static struct stack_id stack_of(struct image_stacks *stacks, struct ledger_site site)
{
    return stacks->python.merger ? python_stacks_weave(&stacks->python, site)
                                 : id_map_stack(&stacks->map, site.stack);
}

/* Events also name sites that have no figures. */
static GArray *list_stacks(struct image_stacks *stacks, const GArray *sites)
{
    GArray *ids = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), sites->len + 1);
    for (uint32_t i = 0; i < sites->len; i++)
        g_array_index(ids, uint32_t, i + 1) =
            stack_of(stacks, g_array_index(sites, struct ledger_site, i)).index;
    return ids;
}

/* Completes the tally's rows, which end the profile's sites, and drops those without figures. */
static void add_sites(struct assembly *assembly, struct ledger_entry *entry,
                      const struct tally *tally, struct image_stacks *stacks, GArray *site_ids)
{
    g_autoptr(GArray) names = read_thread_names(assembly, entry);
    g_array_set_size(site_ids, tally->sites->len + 1);
    GArray *sites = assembly->profile->sites;
    uint32_t next = sites->len - tally->sites->len;
    for (uint32_t i = 0; i < tally->sites->len; i++) {
        struct ledger_site raw = g_array_index(tally->sites, struct ledger_site, i);
        const struct account *total = &tally->rows[i].account;
        if (!total->allocations && memcmp(total, &(struct account){0}, sizeof *total) == 0)
            continue;
        struct stack_id stack = stack_of(stacks, raw);
        bool known_thread = raw.thread_name < names->len;
        bool known_call = raw.call < LEDGER_CALL_LIMIT && assembly->calls[raw.call];
        entry->damaged |= !known_call || !known_thread || (raw.stack && !stack.index);
        if (!known_call)
            continue;
        struct thread_name thread =
            g_array_index(names, struct thread_name, known_thread ? raw.thread_name : 0);
        struct site *site = &g_array_index(sites, struct site, next);
        site->process = entry->process;
        site->stack = stack;
        site->thread = thread.text;
        site->call = assembly->calls[raw.call];
        site->main_thread = thread.is_main;
        site->space = spaces[tally_space(tally, i)];
        if (total != &site->account)
            site->account = *total;
        g_array_index(site_ids, uint32_t, i + 1) = next++;
    }
    g_array_set_size(sites, next);
}

/* Whether a call that never returned may be what ended the process. */
static bool may_have_crashed(const struct process *process)
{
    uint32_t signal = process->ending == ENDING_KILLED ? process->ending_code : 0;
    return process->ending == ENDING_UNKNOWN || signal == SIGABRT || signal == SIGSEGV ||
           signal == SIGBUS || signal == SIGILL || signal == SIGTRAP;
}

static struct stack_id stack_of_site(struct image_stacks *stacks, const GArray *sites, uint32_t id)
{
    return id && id <= sites->len
               ? stack_of(stacks, g_array_index(sites, struct ledger_site, id - 1))
               : (struct stack_id){0};
}

static void add_bad_free(struct assembly *assembly, const struct ledger_entry *entry,
                         const GArray *sites, struct image_stacks *stacks)
{
    static const enum pointer_kind kinds[LEDGER_POINTER_KINDS] = {
        POINTER_UNKNOWN, POINTER_FREED, POINTER_INSIDE, POINTER_STACK, POINTER_GLOBAL};
    const struct image *image = &entry->image;
    const struct process *process = profile_process(assembly->profile, entry->process);
    struct ledger_bad_free raw = image->bad_free;
    if (!(image->flags & LEDGER_IMAGE_FREEING) || !may_have_crashed(process))
        return;
    /* Where calls were missed, what the shadow says of an address may be out of date. */
    if (raw.pointer >= LEDGER_POINTER_KINDS || image->losses ||
        image->flags & LEDGER_IMAGE_OWN_MALLOC)
        raw = (struct ledger_bad_free){LEDGER_POINTER_UNKNOWN, raw.resizes, .site = raw.site};
    if (raw.pointer == LEDGER_POINTER_UNKNOWN && process->ending == ENDING_UNKNOWN)
        return;
    struct bad_free bad = {entry->process,
                           kinds[raw.pointer],
                           raw.resizes != 0,
                           .stack = stack_of_site(stacks, sites, raw.site),
                           .block_size = raw.block_size,
                           .offset = raw.offset};
    uint32_t earlier = id_map_get(stacks->map.frames, raw.earlier_frame);
    if (earlier)
        stack_merger_add_path(&assembly->merger, (struct stack_id){0}, &earlier, 1);
    bad.origin =
        earlier ? (struct stack_id){earlier} : stack_of_site(stacks, sites, raw.block_site);
    profile_add_bad_free(assembly->profile, bad);
}

static bool was_seen_to_die(const struct process *process)
{
    return process->ending == ENDING_EXITED || process->ending == ENDING_KILLED;
}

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

struct counting {
    struct tally *tally;
    GArray *sites;
    struct ledger_file file;
    const struct image *image;
    uint32_t image_index;
    struct timeline_tick *last_tick;
    bool at_end, sound;
};

static gpointer count(gpointer data)
{
    struct counting *counting = data;
    counting->sound =
        tally_read(counting->tally, &counting->file, counting->image, counting->sites);
    timeline_tick_add_tally(counting->last_tick, counting->image_index, counting->image,
                            counting->tally, counting->at_end);
    return NULL;
}

/* False if any table is damaged. The figures go first, while they still match the peak that was
 * copied with the image. */
static bool read_tables(struct assembly *assembly, const struct ledger_entry *entry, uint32_t index,
                        struct tally *tally, struct image_stacks *stacks)
{
    const struct image *image = &entry->image;
    const struct process *process = profile_process(assembly->profile, entry->process);
    bool at_end = (!process->end_ns && process->ending != ENDING_REPLACED) ||
                  entry->process.index == assembly->last_to_end.index;
    struct ledger_file *file = &assembly->file;
    uint64_t budget = file->budget;
    struct counting counting = {tally, assembly->profile->sites, *file,           image,
                                index, &assembly->last_tick,     .at_end = at_end};
    struct task task = {0};
    if (assembly->keeps_to_one_core || image->counts[LEDGER_STACKS] < STACKS_WORTH_A_THREAD ||
        !task_start(&task, TASK_OTHER_CORE, count, &counting))
        count(&counting);
    struct stack_merger *merger = &assembly->merger;
    bool sound = stack_merger_add_frames(merger, file, image, &stacks->map);
    sound &= image->counts[LEDGER_PYTHON_STACKS]
                 ? python_stacks_init(&stacks->python, merger, file, image, &stacks->map)
                 : stack_merger_add_stacks(merger, file, image, &stacks->map);
    task_finish(&task);
    file->budget -= MIN(file->budget, budget - counting.file.budget);
    return sound && counting.sound;
}

/* As the folder's files count images. */
static uint32_t index_of(const GArray *entries, uint32_t place)
{
    return place + g_array_index(entries, struct ledger_entry, place).status.summed_before;
}

static void add_image(struct assembly *assembly, GArray *entries, uint32_t place)
{
    struct ledger_entry *entry = &g_array_index(entries, struct ledger_entry, place);
    uint32_t index = index_of(entries, place);
    if (!entry->process.index) {
        ledger_note_image(assembly->profile, entry);
        return;
    }
    CLEANUP(tally_deinit) struct tally tally = {0};
    CLEANUP(image_stacks_deinit) struct image_stacks stacks = {0};
    id_map_init(&stacks.map);
    const struct image *image = &entry->image;
    bool sound = read_tables(assembly, entry, index, &tally, &stacks);

    const struct process *process = profile_process(assembly->profile, entry->process);
    entry->damaged |= !sound || (tally.overdrawn && was_seen_to_die(process) && !image->losses);
    ledger_read_marks(assembly->profile, &assembly->file, entry, assembly->start_ns);
    ledger_read_pool_names(assembly->profile, &assembly->file, entry, assembly->calls);
    add_sites(assembly, entry, &tally, &stacks, g_ptr_array_index(assembly->site_ids, index));
    add_bad_free(assembly, entry, tally.sites, &stacks);
    entry->damaged |=
        !ledger_read_bars(assembly->profile, &assembly->file, image,
                          g_ptr_array_index(assembly->site_ids, index), &assembly->short_lives);
    ledger_note_image(assembly->profile, entry);
    if (image->flags & LEDGER_IMAGE_STACKS_CUT || stacks.python.has_cut)
        profile_note(assembly->profile, entry->process, false, LEDGER_CUT_NOTE);
    else if (stacks.map.has_cut_stacks)
        profile_note(assembly->profile, entry->process, false,
                     "Stacks deeper than %d frames keep their innermost frames, under " CUT_MARKER
                     ".",
                     LEDGER_MAX_DEPTH);
    if (assembly->profile->events)
        ledger_events_add_image(assembly->profile, entry, list_stacks(&stacks, tally.sites));
    assembly->heap_peaks[entry->process.index] += tally.heap_peak;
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
            add_image(assembly, entries, i);
    if (entries->len > 0)
        add_image(assembly, entries, largest);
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

static void assembly_init(struct assembly *assembly, struct profile *profile, int fd)
{
    *assembly = (struct assembly){
        .profile = profile,
        .site_ids = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    ledger_file_init(&assembly->file, fd);
    /* Sound tables do not overlap, so together they fit in the file. */
    assembly->file.budget = (uint64_t)MAX(lseek(fd, 0, SEEK_END), 0);
    stack_merger_init(&assembly->merger, profile);
    for (int call = 0; call < LEDGER_CALL_COUNT; call++)
        assembly->calls[call] = profile_intern(profile, call_names[call]);
}

static void assembly_deinit(struct assembly *assembly)
{
    stack_merger_deinit(&assembly->merger);
    ledger_file_deinit(&assembly->file);
    g_ptr_array_unref(assembly->site_ids);
    g_free(assembly->heap_peaks);
    short_lived_sample_deinit(&assembly->short_lives);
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

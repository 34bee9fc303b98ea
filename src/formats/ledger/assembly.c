#include "formats/ledger/assembly.h"

#include "base/cleanup.h"
#include "base/task.h"
#include "formats/ledger/bars.h"
#include "formats/ledger/events.h"
#include "formats/ledger/labels.h"
#include "formats/ledger/notes.h"
#include "formats/ledger/python_stacks.h"

#include <signal.h>
#include <string.h>

#define CALL_NAME(name, text) text,
static const char *const call_names[LEDGER_CALL_COUNT] = {LEDGER_CALLS(CALL_NAME)};

enum { STACKS_WORTH_A_THREAD = 100000 };

static const enum space spaces[LEDGER_SPACES] = {SPACE_HEAP, SPACE_MAPPED, SPACE_POOLED};

void assembly_init(struct assembly *assembly, struct profile *profile, int fd)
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

void assembly_deinit(struct assembly *assembly)
{
    stack_merger_deinit(&assembly->merger);
    ledger_file_deinit(&assembly->file);
    g_ptr_array_unref(assembly->site_ids);
    g_free(assembly->heap_peaks);
    short_lived_sample_deinit(&assembly->short_lives);
}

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

void assembly_add_image(struct assembly *assembly, struct ledger_entry *entry, uint32_t index)
{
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

#include "formats/ledger/processes.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/compare.h"
#include "formats/command_line.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_stat.h"

#include <limits.h>
#include <string.h>

enum { LONGEST_ARGUMENTS = 1 << 20 };

/* How far the wall clock may have been set since the recording began. */
#define CLOCK_SLACK_NS (60 * SECOND_NS)

struct tree {
    struct profile *profile;
    struct ledger_file *file;
    const struct ledger_header *header;
    GHashTable *by_pid, *by_offset; /* To the latest struct ledger_entry. */
    uint64_t first_namespace;
    struct pid_finder *finder;
};

bool ledger_is_of_this_boot(const struct ledger_header *header)
{
    uint64_t boot_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    return header->start_ns <= clock_ns(CLOCK_MONOTONIC) &&
           header->start_unix_ns + CLOCK_SLACK_NS >= boot_unix_ns;
}

/* The supervisor's list comes first: it survives damage to the ledger's own. */
static GArray *list_entries(struct tree *tree, const struct run_status *status,
                            bool keeps_to_status)
{
    const struct image_status *known = (const struct image_status *)status->images->data;
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint32_t i = 0; i < status->images->len; i++) {
        if (!g_hash_table_add(tree->file->listed, GSIZE_TO_POINTER(known[i].offset)))
            break;
        g_array_append_val(offsets, known[i].offset);
    }
    uint32_t watched = offsets->len;
    if (!keeps_to_status && !ledger_file_list_images(tree->file, offsets))
        profile_note(tree->profile, (struct process_id){0}, true,
                     "The ledger's list of processes is damaged, so some may be missing. The "
                     "file was cut short, or a program wrote over it; record again.");
    GArray *entries = g_array_sized_new(FALSE, TRUE, sizeof(struct ledger_entry), offsets->len);
    for (uint32_t i = 0; i < offsets->len; i++) {
        struct ledger_entry entry = {
            .status = {g_array_index(offsets, uint64_t, i), .summed_before = status->summed}};
        if (i < watched)
            entry.status = known[i];
        g_array_append_val(entries, entry);
    }
    return entries;
}

static const char *read_path(struct tree *tree, struct ledger_entry *entry,
                             struct ledger_bytes bytes)
{
    g_autofree char *path = ledger_file_bytes(tree->file, bytes, PATH_MAX);
    entry->damaged |= !path;
    return path && *path ? profile_intern(tree->profile, path) : NULL;
}

static const char *read_command(struct tree *tree, struct ledger_entry *entry)
{
    struct ledger_bytes bytes = entry->image.arguments;
    g_autofree char *text = ledger_file_bytes(tree->file, bytes, LONGEST_ARGUMENTS);
    entry->damaged |= !text;
    if (!text || bytes.size == 0)
        return NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (char *word = text; word < text + bytes.size; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    g_ptr_array_add(words, NULL);
    g_autofree char *command = command_line_join((char **)words->pdata);
    return profile_intern(tree->profile, command);
}

static const struct ledger_entry *find(GHashTable *table, uint64_t key)
{
    return g_hash_table_lookup(table, GSIZE_TO_POINTER(key));
}

/* For a pid as `image` knows it. */
static uint64_t pid_key(const struct tree *tree, const struct image *image, uint32_t pid)
{
    return (image->pid_namespace ? image->pid_namespace : tree->first_namespace) << 32 ^ pid;
}

/* The image that `image` replaced by exec, unless the pid has passed to a new process. */
static const struct ledger_entry *find_replaced(const struct tree *tree, const struct image *image)
{
    const struct ledger_entry *earlier = find(tree->by_pid, pid_key(tree, image, image->pid));
    if (!earlier || image->flags & LEDGER_IMAGE_FORKED)
        return NULL;
    if (earlier->status.end_ns)
        return earlier->status.end_ns >= excess(image->start_ns, tree->header->start_ns) ? earlier
                                                                                         : NULL;
    /* A restarted container has its predecessor's pid, and often its namespace's number. */
    if (image->pid == 1 && !earlier->image.began_exec)
        return NULL;
    /* A process changes its parent only for an ancestor, which is older than it. */
    const struct ledger_entry *parent = find(tree->by_pid, pid_key(tree, image, image->parent_pid));
    bool younger_parent = parent && image->parent_pid != earlier->image.parent_pid &&
                          parent->process.index > earlier->process.index;
    return younger_parent ? NULL : earlier;
}

static void place_in_tree(struct tree *tree, const struct image *image, struct process *process)
{
    const struct ledger_entry *parent = find_replaced(tree, image);
    process->origin = image->flags & LEDGER_IMAGE_FORKED ? ORIGIN_FORKED : ORIGIN_STARTED;
    if (parent) {
        process->origin = ORIGIN_EXEC;
        struct process *replaced = profile_process(tree->profile, parent->process);
        replaced->ending = ENDING_REPLACED;
        replaced->ending_code = 0;
        replaced->end_ns = process->start_ns;
    }
    if (!parent)
        parent = find(tree->by_offset, image->forked_from);
    if (!parent)
        parent = find(tree->by_pid, pid_key(tree, image, image->parent_pid));
    process->parent =
        parent ? parent->process : (struct process_id){tree->profile->processes->len > 1};
}

/* The file may hold any byte where a bool is. */
static void add_resident(struct profile *profile, struct process_id process,
                         const struct resident *saved)
{
    struct resident resident = {.process = process,
                                .at_exit = *(const uint8_t *)&saved->at_exit != 0,
                                .has_unbooked = *(const uint8_t *)&saved->has_unbooked != 0,
                                .elapsed_ns = saved->elapsed_ns,
                                .live = saved->live,
                                .high_water = saved->high_water};
    memcpy(resident.parts, saved->parts, sizeof resident.parts);
    profile_add_resident(profile, resident);
}

static void add_process(struct tree *tree, struct ledger_entry *entry)
{
    struct image *image = &entry->image;
    /* Its parent may be among those that are summed up. */
    if (image->forked_from && !find(tree->by_offset, image->forked_from))
        image->forked_from = entry->status.program;
    for (int kind = 0; entry->status.is_only_named && kind < LEDGER_TABLE_KINDS; kind++)
        image->counts[kind] = kind == LEDGER_BUILT_INS ? image->counts[kind] : 0;
    if (tree->profile->processes->len == 1)
        tree->first_namespace = image->pid_namespace;
    struct process process = {.pid = image->pid,
                              .start_ns = excess(image->start_ns, tree->header->start_ns),
                              .end_ns = entry->status.end_ns,
                              .threads = image->threads,
                              .attached = image->flags & LEDGER_IMAGE_ATTACHED,
                              .skipped = image->flags & LEDGER_IMAGE_SKIPPED};
    const struct ledger_entry *ancestor = find(tree->by_offset, image->forked_from);
    if (ancestor) {
        const struct process *original = profile_process(tree->profile, ancestor->process);
        process.executable = original->executable;
        process.command = original->command;
        process.allocator = original->allocator;
    } else {
        process.executable = read_path(tree, entry, image->executable);
        process.command = read_command(tree, entry);
        process.allocator = read_path(tree, entry, image->allocator);
    }
    g_autofree char *title = g_strndup(entry->status.title, sizeof entry->status.title);
    if (*title && !(process.command && strstr(process.command, title)))
        process.title = profile_intern(tree->profile, title);
    if (entry->status.ending == ENDING_EXITED || entry->status.ending == ENDING_KILLED) {
        process.ending = entry->status.ending;
        process.ending_code = entry->status.ending_code;
    }
    if (image->flags & LEDGER_IMAGE_THREADED)
        process.peak_margin = image->peak[LEDGER_HEAP] / LEDGER_PEAK_MARGIN_DIVISOR;
    place_in_tree(tree, image, &process);
    /* The other side of an exec may be among them too. */
    if (entry->status.is_late && entry->status.has_replaced)
        process.origin = ORIGIN_EXEC;
    if (entry->status.was_replaced)
        process.ending = ENDING_REPLACED;
    entry->process = profile_add_process(tree->profile, process);
    if (entry->status.highest.elapsed_ns != entry->status.latest.elapsed_ns)
        add_resident(tree->profile, entry->process, &entry->status.highest);
    if (entry->status.latest.elapsed_ns)
        add_resident(tree->profile, entry->process, &entry->status.latest);
    g_hash_table_insert(tree->by_pid, GSIZE_TO_POINTER(pid_key(tree, image, image->pid)), entry);
    g_hash_table_insert(tree->by_offset, GSIZE_TO_POINTER(image->offset), entry);
}

/* Settles what had to wait until it was known which images were replaced. */
static void finish_process(struct tree *tree, const struct ledger_entry *entry)
{
    struct profile *profile = tree->profile;
    struct process *process = profile_process(profile, entry->process);
    bool may_run = process->ending == ENDING_UNKNOWN && !process->end_ns &&
                   ledger_is_of_this_boot(tree->header);
    uint32_t pid =
        may_run ? pid_finder_find(tree->finder, entry->image.pid_namespace, process->pid) : 0;
    if (pid && proc_runs_since(pid, entry->image.start_ns)) {
        process->local_pid = pid;
        process->ending = ENDING_RUNNING;
        process->paused = entry->image.paused;
        profile->duration_ns = excess(clock_ns(CLOCK_MONOTONIC), tree->header->start_ns);
    }
    bool peak_was_seen = entry->status.peak == entry->image.peak[LEDGER_HEAP];
    process->peak_ns = peak_was_seen ? entry->status.peak_ns : process->end_ns;
    if (process->end_ns)
        process->peak_ns = MIN(process->peak_ns, process->end_ns);
    profile->duration_ns = MAX(profile->duration_ns, MAX(process->start_ns, process->end_ns));
    profile->duration_ns = MAX(profile->duration_ns, process->peak_ns);
}

GArray *ledger_read_processes(struct profile *profile, struct ledger_file *file,
                              const struct ledger_header *header, const struct run_status *status,
                              bool keeps_to_status)
{
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_offset = g_hash_table_new(NULL, NULL);
    CLEANUP(pid_finder_deinit) struct pid_finder finder = {0};
    struct tree tree = {profile, file, header, by_pid, by_offset, .finder = &finder};
    GArray *entries = list_entries(&tree, status, keeps_to_status);
    for (uint32_t i = 0; i < entries->len; i++) {
        struct ledger_entry *entry = &g_array_index(entries, struct ledger_entry, i);
        if (ledger_file_image(file, entry->status.offset, &entry->image))
            add_process(&tree, entry);
        else
            entry->damaged = true;
    }
    for (uint32_t i = 0; i < entries->len; i++)
        if (g_array_index(entries, struct ledger_entry, i).process.index)
            finish_process(&tree, &g_array_index(entries, struct ledger_entry, i));

    if (header->length.was_stuck)
        profile_note(
            profile, (struct process_id){0}, true,
            "The ledger could not grow: heapledger was no longer there to lengthen it, and a "
            "process could not do so itself, having changed its user, root folder or "
            "limits, or deleted the file. Leave heapledger running.");
    profile->start_unix_ns = header->start_unix_ns;
    profile->sample_interval = MIN(header->sample_interval, LEDGER_MAX_SAMPLE_INTERVAL);
    profile->command = profile_intern(profile, status->command);
    if (!profile->command && profile->processes->len > 1)
        profile->command = profile_process(profile, (struct process_id){1})->command;
    return entries;
}

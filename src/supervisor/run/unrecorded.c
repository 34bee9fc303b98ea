#include "supervisor/run/unrecorded.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/smaps.h"

#include <string.h>
#include <unistd.h>

/* Loading a program takes more page faults than this, and a child that only probes takes fewer. */
enum { FEWEST_FAULTS_OF_A_PROGRAM = 40 };

/* Puts `claim` in the slot that has `old`, if there is one. */
static void replace_claim(struct unrecorded *unrecorded, uint32_t old, uint64_t claim,
                          const char *name)
{
    size_t slot = 0;
    while (slot < UNRECORDED_SLOTS && (uint32_t)unrecorded->claims[slot] != old)
        slot++;
    struct ledger_launch launch = {claim, .start_ns = clock_ns(CLOCK_MONOTONIC)};
    g_strlcpy(launch.name, name, sizeof launch.name);
    size_t offset = offsetof(struct ledger_header, launches) +
                    (LEDGER_RECORDER_LAUNCH_SLOTS + slot) * sizeof launch;
    if (slot < UNRECORDED_SLOTS &&
        pwrite(unrecorded->file->fd, &launch, sizeof launch, (off_t)offset) == sizeof launch)
        unrecorded->claims[slot] = claim;
}

static bool has_claim(const struct unrecorded *unrecorded, uint32_t claim)
{
    for (size_t slot = 0; slot < UNRECORDED_SLOTS; slot++)
        if ((uint32_t)unrecorded->claims[slot] == claim)
            return true;
    return false;
}

static bool has_lasting_claim(const struct unrecorded *unrecorded)
{
    for (size_t slot = 0; slot < UNRECORDED_SLOTS; slot++)
        if (unrecorded->claims[slot] & LEDGER_LAUNCH_NO_VARIABLE ||
            unrecorded->claims[slot] == LEDGER_LAUNCH_BY_NAMED_PARENT)
            return true;
    return false;
}

/* Offsets are even, so the two kinds of key stay apart. */
static gpointer key_of_pid(uint32_t pid)
{
    return GSIZE_TO_POINTER((uint64_t)pid * 2 + 1);
}

static bool has_known_children(const struct unrecorded *unrecorded, const struct image *image)
{
    /* An image without a recorder cannot say, and is partial as it is. */
    return image->flags & LEDGER_IMAGE_PARENT || image->flags >> LEDGER_IMAGE_OBSTACLE_SHIFT ||
           g_hash_table_contains(unrecorded->parents, key_of_pid(image->pid)) ||
           g_hash_table_contains(unrecorded->parents, GSIZE_TO_POINTER(image->offset));
}

void unrecorded_note_image(struct unrecorded *unrecorded, uint32_t pid, const struct image *image,
                           uint64_t replaced)
{
    if (!unrecorded->is_wanted)
        return;
    /* It was seen while it loaded. */
    if (pid && has_claim(unrecorded, pid))
        replace_claim(unrecorded, pid, 0, "");
    g_hash_table_add(unrecorded->parents, key_of_pid(image->parent_pid));
    g_hash_table_add(unrecorded->parents, GSIZE_TO_POINTER(image->forked_from));
    /* The kernel's counts last through exec. */
    struct image earlier;
    if (replaced && ledger_file_image(unrecorded->file, replaced, &earlier) &&
        has_known_children(unrecorded, &earlier))
        g_hash_table_add(unrecorded->parents, GSIZE_TO_POINTER(image->offset));
}

void unrecorded_forget(struct unrecorded *unrecorded, uint64_t offset)
{
    if (unrecorded->is_wanted)
        g_hash_table_remove(unrecorded->parents, GSIZE_TO_POINTER(offset));
}

void unrecorded_check_parent(struct unrecorded *unrecorded, const struct proc_stat *stat,
                             uint64_t offset)
{
    struct image image;
    if (!unrecorded->is_wanted || stat->faults_of_children < FEWEST_FAULTS_OF_A_PROGRAM ||
        !ledger_file_image(unrecorded->file, offset, &image) ||
        has_known_children(unrecorded, &image))
        return;
    g_hash_table_add(unrecorded->parents, GSIZE_TO_POINTER(offset));
    /* A sanitizer's leak check clones by raw system calls. */
    g_autofree char *allocator = ledger_file_bytes(unrecorded->file, image.allocator, PATH_MAX);
    bool clones_itself = image.flags & LEDGER_IMAGE_OWN_MALLOC ||
                         (allocator && (strstr(allocator, "san.so") || strstr(allocator, "_rt.")));
    /* A child that was caught running has a better note already. */
    if (!clones_itself && !has_lasting_claim(unrecorded))
        replace_claim(unrecorded, 0, LEDGER_LAUNCH_BY_NAMED_PARENT, stat->name);
}

/* The recording that its environment asks for, for g_free(), or NULL. */
static char *output_of(uint32_t pid)
{
    g_auto(GStrv) environment = proc_load_words(pid, "environ");
    const char *output = g_environ_getenv(environment, LEDGER_OUTPUT_VARIABLE);
    return output && *output ? g_strdup(output) : NULL;
}

static bool surely_lacks_ledger(const struct unrecorded *unrecorded, uint32_t pid)
{
    CLEANUP(smaps_deinit) struct smaps map;
    return smaps_init(&map, pid) && smaps_has(&map, 0, "[stack]") &&
           !smaps_has(&map, unrecorded->workspace->ledger_inode, "");
}

/* One slot with an obstacle stands for all programs of that name, which the kernel cuts short. */
static bool is_announced(const struct unrecorded *unrecorded, uint32_t pid, const char *name)
{
    struct ledger_header header;
    if (!ledger_file_header(unrecorded->file, &header, "", &(struct error){{0}}))
        return true;
    uint32_t inner_pid = pid_inside(pid);
    for (size_t slot = 0; slot < LEDGER_LAUNCH_SLOTS; slot++) {
        const struct ledger_launch *launch = &header.launches[slot];
        if ((uint32_t)launch->claim == pid || (uint32_t)launch->claim == inner_pid ||
            (launch->claim && ledger_obstacle_of(launch->answer) &&
             strncmp(launch->name, name, sizeof(struct proc_stat){0}.name - 1) == 0))
            return true;
    }
    return false;
}

/* Returns whether its descendants belong to this recording. */
static bool examine(struct unrecorded *unrecorded, uint32_t pid)
{
    struct proc_stat before, after;
    if (has_claim(unrecorded, pid))
        return true;
    if (!proc_stat_read(pid, &before))
        return false;
    if (!before.has_execed)
        return true;
    /* It may be under a second `run`, or be the helper that heapledger.h starts. */
    g_autofree char *output = output_of(pid);
    if (output && !g_str_equal(output, unrecorded->workspace->variable))
        return false;
    /* A recorder that starts after this look takes the claim back. A process that has meanwhile
     * ended or begun another exec is left alone, as what was read of it may be empty for that. */
    if (!is_announced(unrecorded, pid, before.name) && surely_lacks_ledger(unrecorded, pid) &&
        proc_stat_read(pid, &after) && after.has_execed && g_str_equal(after.name, before.name))
        replace_claim(unrecorded, 0, pid | (output ? 0 : LEDGER_LAUNCH_NO_VARIABLE), after.name);
    return true;
}

void unrecorded_search(struct unrecorded *unrecorded, GHashTable *recorded)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (unrecorded->owns_orphans)
        proc_add_children((uint32_t)getpid(), pids);
    else
        g_array_append_val(pids, unrecorded->first_pid);
    for (guint i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        if (g_hash_table_contains(recorded, GUINT_TO_POINTER(pid)) || examine(unrecorded, pid))
            proc_add_children(pid, pids);
    }
}

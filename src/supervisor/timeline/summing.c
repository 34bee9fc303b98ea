#include "supervisor/timeline/summing.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file_tests.h"
#include "formats/folder/scan_file.h"
#include "formats/heap/file.h"
#include "formats/ledger/profile.h"
#include "scan/hold/shared_words.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

/* A forked child has no image before it allocates, and then needs its parent's for a name. */
#define PARENTS_GRACE_NS (2 * SECOND_NS)

enum { IMAGES_AT_ONCE = 1000, LOAD_AT_ONCE = 16 << 20, HEAVY_LOAD = LEDGER_FULL_LOAD / 4 * 3 };

static struct image_status *status_at(const struct watcher *watcher, uint32_t place)
{
    return &g_array_index(watcher->status.images, struct image_status, place);
}

static bool is_due(const struct summing *summing, const struct watcher *watcher)
{
    struct ledger_header header;
    if ((summing->waiting_images < IMAGES_AT_ONCE && summing->waiting_load < LOAD_AT_ONCE) ||
        !ledger_file_header(&watcher->file, &header, "", &(struct error){{0}}) ||
        header.options & LEDGER_OPTION_EVENTS)
        return false;
    return summing->waiting_images >= IMAGES_AT_ONCE || ledger_load(&header) >= HEAVY_LOAD;
}

/* Taking away the image of a process that runs would lose its figures, so this makes sure. */
static bool is_gone(const struct image_status *status, const struct image *image)
{
    if (!image->pid_namespace)
        return false;
    if (!status->local_pid)
        return inode_of("/proc/1"); /* Otherwise /proc hides processes. */
    return status->was_replaced || (kill((pid_t)status->local_pid, 0) != 0 && errno == ESRCH);
}

static bool may_go(const struct watcher *watcher, const struct image_status *status)
{
    struct image image;
    return status->is_late && status->end_ns &&
           !g_hash_table_contains(watcher->just_ended, GUINT_TO_POINTER(status->local_pid)) &&
           ledger_file_image(&watcher->file, status->offset, &image) && is_gone(status, &image) &&
           (!(image.flags & LEDGER_IMAGE_PARENT) ||
            watcher_now(watcher) - status->end_ns > PARENTS_GRACE_NS);
}

/* Returns their offsets. The newest stays, since the ledger's list may lead to it from an image
 * that is yet unknown. So do the largest, and those whose program a staying image has by fork. */
static GHashTable *choose(const struct watcher *watcher)
{
    uint32_t count = watcher->status.images->len, largest = 0;
    for (uint32_t i = 1; i < count; i++)
        if (status_at(watcher, i)->peak > status_at(watcher, largest)->peak)
            largest = i;
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    for (uint32_t i = count; i-- > 1;) {
        const struct image_status *status = status_at(watcher, i);
        if (i != count - 1 && i != largest &&
            !g_hash_table_contains(programs, GSIZE_TO_POINTER(status->offset)) &&
            may_go(watcher, status))
            g_hash_table_add(chosen, GSIZE_TO_POINTER(status->offset));
        else
            g_hash_table_add(programs, GSIZE_TO_POINTER(status->program));
    }
    return chosen;
}

static bool is_chosen(GHashTable *chosen, const struct image_status *status)
{
    return g_hash_table_contains(chosen, GSIZE_TO_POINTER(status->offset));
}

static bool add_to_summary(struct summing *summing, const struct watcher *watcher,
                           GHashTable *chosen)
{
    uint32_t count = watcher->status.images->len;
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++)
        if (is_chosen(chosen, status_at(watcher, i)))
            g_hash_table_add(programs, GSIZE_TO_POINTER(status_at(watcher, i)->program));
    g_autoptr(GArray) images = g_array_new(FALSE, FALSE, sizeof(struct image_status));
    g_autofree bool *is_summed = g_new0(bool, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        struct image_status status = *status_at(watcher, i);
        status.is_only_named = !is_chosen(chosen, &status);
        status.summed_before = 0;
        if (!status.is_only_named ||
            g_hash_table_contains(programs, GSIZE_TO_POINTER(status.offset)))
            is_summed[g_array_append_val(images, status)->len] = !status.is_only_named;
    }

    CLEANUP(profile_deinit) struct profile batch = {0};
    profile_init(&batch);
    struct run_status status = {.images = images, .folder_fd = watcher->status.folder_fd};
    struct ledger_source source = {watcher->file.fd, "", &status, .keeps_to_one_core = true,
                                   .keeps_to_status = true};
    if (!ledger_read_profile(&batch, &source, &(struct error){{0}}) ||
        batch.processes->len != images->len + 1)
        return false;
    if (!summing->summary.merger) {
        profile_init(&summing->profile);
        stack_merger_init(&summing->merger, &summing->profile);
        summary_init(&summing->summary, &summing->merger, true);
    }
    summary_add(&summing->summary, &batch, is_summed);
    return true;
}

/* Returns the load that the image had. */
static uint64_t free_image(const struct ledger_file *file, uint64_t offset)
{
    uint64_t load = shared_long_word(file->fd, offset + offsetof(struct ledger_image, load));
    /* The program may have written over the list, but hardly with this image's offset. */
    uint64_t next = shared_long_word(file->fd, offset + offsetof(struct ledger_image, last_chunk));
    for (struct ledger_chunk chunk;
         next && pread(file->fd, &chunk, sizeof chunk, (off_t)next) == sizeof chunk &&
         chunk.image == offset && chunk.size < LEDGER_LENGTH_STEP && chunk.previous < next;
         next = chunk.previous)
        fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)next,
                  (off_t)chunk.size);
    return load;
}

static void take_out_of_ledger(struct summing *summing, struct watcher *watcher, GHashTable *chosen)
{
    int fd = watcher->file.fd;
    shared_write(fd, offsetof(struct ledger_header, summed_images), &watcher->status.summed,
                 sizeof watcher->status.summed);
    for (uint32_t i = 1; i < watcher->status.images->len; i++) {
        const struct image_status *status = status_at(watcher, i), *before = status - 1;
        if (status->summed_before != before->summed_before &&
            !shared_write(fd, status->offset + offsetof(struct ledger_image, previous),
                          &before->offset, sizeof before->offset))
            return;
    }
    GHashTableIter at;
    g_hash_table_iter_init(&at, chosen);
    for (gpointer offset; g_hash_table_iter_next(&at, &offset, NULL);) {
        summing->load += free_image(&watcher->file, GPOINTER_TO_SIZE(offset));
        g_hash_table_remove(watcher->file.listed, offset);
    }
    const struct profile *sum = &summing->profile;
    uint64_t relief = summing->load - (uint64_t)sum->stacks->len * LEDGER_LOAD_OF_STACK -
                      (uint64_t)sum->sites->len * LEDGER_LOAD_OF_SITE;
    shared_write(fd, offsetof(struct ledger_header, relief), &relief, sizeof relief);
    scan_file_forget(watcher->status.folder_fd, chosen);
}

static void sum_up(struct summing *summing, struct watcher *watcher)
{
    summing->waiting_images = summing->waiting_load = 0;
    g_autoptr(GHashTable) chosen = choose(watcher);
    if (!g_hash_table_size(chosen) || !add_to_summary(summing, watcher, chosen))
        return;
    watcher_forget(watcher, chosen);
    g_clear_pointer(&watcher->status.summary, g_bytes_unref);
    watcher->status.summary = heap_file_encode(&summing->profile, "", &(struct error){{0}});
    if (run_status_rewrite(&watcher->status))
        take_out_of_ledger(summing, watcher, chosen);
}

void summing_do_if_due(struct summing *summing, struct watcher *watcher)
{
    if (is_due(summing, watcher) && flock(watcher->file.fd, LOCK_EX | LOCK_NB) == 0) {
        sum_up(summing, watcher);
        flock(watcher->file.fd, LOCK_UN);
    }
    /* Those that this tick found dead may yet be waited for. */
    summing->waiting_images += watcher->late_images;
    summing->waiting_load += watcher->late_load;
    watcher->late_images = watcher->late_load = 0;
}

void summing_deinit(struct summing *summing)
{
    summary_deinit(&summing->summary);
    stack_merger_deinit(&summing->merger);
    profile_deinit(&summing->profile);
}

#include "supervisor/timeline/prefetch.h"

#include "base/task.h"
#include "formats/ledger/stacks.h"
#include "supervisor/storage/heap_reserve.h"
#include "supervisor/storage/ledger_prefault.h"
#include "symbols/progress.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

enum {
    PASSES_PER_RUN = 16, /* The pause between passes is this part of the time so far. */
    SHORTEST_PAUSE_US = 4000,
    LONGEST_PAUSE_US = 1000000,
    /* A shorter run has little to seal, and beside a longer one sealing takes no time anyway. */
    WARM_FROM_US = 100000,
    WARM_UNTIL_US = 10000000,
    MOST_LISTED = 1 << 17,
};

struct followed_image {
    uint64_t offset;
    struct id_map map;
};

struct prefetch {
    struct task task;
    struct symbolizer *symbolizer;
    struct ledger_file file;
    GArray *images; /* struct followed_image, for those that may still add frames. */
    /* Only modules and frames. Merging them leaves each to be looked up once. */
    struct profile seen;
    struct stack_merger merger;
};

static void follow_new_images(struct prefetch *prefetch)
{
    /* Most of these have been summed up, and the rest cost little to look at again. */
    if (g_hash_table_size(prefetch->file.listed) > MOST_LISTED) {
        g_hash_table_remove_all(prefetch->file.listed);
        g_array_set_size(prefetch->images, 0);
    }
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    ledger_file_list_images(&prefetch->file, offsets);
    for (uint32_t i = 0; i < offsets->len; i++) {
        struct followed_image image = {.offset = g_array_index(offsets, uint64_t, i)};
        id_map_init(&image.map);
        g_array_append_val(prefetch->images, image);
    }
}

/* Returns whether the image may have more to come. */
static bool prepare_new_frames(struct prefetch *prefetch, struct followed_image *followed)
{
    struct image image;
    if (!ledger_file_image(&prefetch->file, followed->offset, &image))
        return false;
    struct frame_id first_new = {prefetch->seen.frames->len};
    bool sound =
        stack_merger_add_frames(&prefetch->merger, &prefetch->file, &image, &followed->map);
    symbolizer_prepare(prefetch->symbolizer, &prefetch->seen, first_new, image.pid);
    return sound && (kill((pid_t)image.pid, 0) == 0 || errno != ESRCH);
}

static void pass(struct prefetch *prefetch)
{
    follow_new_images(prefetch);
    for (uint32_t i = prefetch->images->len; i-- > 0;)
        if (!prepare_new_frames(prefetch,
                                &g_array_index(prefetch->images, struct followed_image, i)))
            g_array_remove_index_fast(prefetch->images, i);
}

static gpointer run(gpointer data)
{
    struct prefetch *prefetch = data;
    /* Waking must not take the program's core. An idle thread could starve with malloc's lock. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    int64_t start_us = g_get_monotonic_time();
    struct ledger_prefault prefault = {0};
    for (bool last = false; !last;) {
        ledger_prefault_extend(&prefault, &prefetch->file);
        pass(prefetch);
        int64_t elapsed_us = g_get_monotonic_time() - start_us;
        if (elapsed_us >= WARM_UNTIL_US)
            heap_reserve_release();
        else if (elapsed_us >= WARM_FROM_US)
            heap_reserve_warm(prefetch->file.fd);
        int64_t pause_us = elapsed_us / PASSES_PER_RUN;
        last = !task_rest(&prefetch->task, CLAMP(pause_us, SHORTEST_PAUSE_US, LONGEST_PAUSE_US));
    }
    pass(prefetch);
    return NULL;
}

static void followed_image_deinit(gpointer image)
{
    id_map_deinit(&((struct followed_image *)image)->map);
}

static void release(struct prefetch *prefetch)
{
    g_array_unref(prefetch->images);
    stack_merger_deinit(&prefetch->merger);
    profile_deinit(&prefetch->seen);
    ledger_file_deinit(&prefetch->file);
    g_free(prefetch);
}

struct prefetch *prefetch_create(int ledger_fd, struct symbolizer *symbolizer)
{
    struct prefetch *prefetch = g_new(struct prefetch, 1);
    *prefetch =
        (struct prefetch){.symbolizer = symbolizer,
                          .images = g_array_new(FALSE, FALSE, sizeof(struct followed_image))};
    g_array_set_clear_func(prefetch->images, followed_image_deinit);
    ledger_file_init(&prefetch->file, ledger_fd);
    profile_init(&prefetch->seen);
    stack_merger_init(&prefetch->merger, &prefetch->seen);
    if (task_start(&prefetch->task, TASK_USUAL, run, prefetch))
        return prefetch;
    release(prefetch);
    return NULL;
}

void prefetch_finish(struct prefetch *prefetch)
{
    if (prefetch)
        task_stop(&prefetch->task);
}

void prefetch_destroy(struct prefetch *prefetch, bool show_progress)
{
    if (!prefetch)
        return;
    struct progress progress = {.total = 1};
    if (show_progress)
        progress_show(&progress);
    task_finish(&prefetch->task);
    task_finish(&progress.task);
    release(prefetch);
}

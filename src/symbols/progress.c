#include "symbols/progress.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum { DELAY_US = 500000, INTERVAL_US = 100000 };
#define ERASE_LINE "\r\033[K"

struct progress {
    GThread *thread;
    GMutex lock;
    GCond wake;
    bool finished;
    const char *_Atomic path;
    atomic_size_t done;
    size_t total;
};

static void draw(const struct progress *progress)
{
    const char *path = progress->path;
    g_autofree char *name = g_path_get_basename(path ? path : "?");
    for (char *letter = name; *letter; letter++)
        if (!g_ascii_isprint(*letter))
            *letter = '?';
    fprintf(stderr, ERASE_LINE "heapledger: reading symbols, %zu%%: %.32s",
            100 * progress->done / MAX(progress->total, 1), name);
}

static void *show(void *data)
{
    struct progress *progress = data;
    bool drawn = false;
    int64_t next_us = g_get_monotonic_time() + DELAY_US;
    g_mutex_lock(&progress->lock);
    while (!progress->finished) {
        if (g_cond_wait_until(&progress->wake, &progress->lock, next_us))
            continue;
        draw(progress);
        drawn = true;
        next_us = g_get_monotonic_time() + INTERVAL_US;
    }
    g_mutex_unlock(&progress->lock);
    if (drawn)
        fputs(ERASE_LINE, stderr);
    return NULL;
}

struct progress *progress_create(size_t total_steps)
{
    struct progress *progress = g_new0(struct progress, 1);
    progress->total = total_steps;
    g_mutex_init(&progress->lock);
    g_cond_init(&progress->wake);
    progress->thread = g_thread_try_new("progress", show, progress, NULL);
    return progress;
}

void progress_destroy(struct progress *progress)
{
    if (!progress)
        return;
    g_mutex_lock(&progress->lock);
    progress->finished = true;
    g_cond_signal(&progress->wake);
    g_mutex_unlock(&progress->lock);
    if (progress->thread)
        g_thread_join(progress->thread);
    g_cond_clear(&progress->wake);
    g_mutex_clear(&progress->lock);
    g_free(progress);
}

void progress_set_module(struct progress *progress, const char *path)
{
    if (progress)
        progress->path = path;
}

void progress_advance(struct progress *progress, size_t steps)
{
    if (progress)
        progress->done += steps;
}

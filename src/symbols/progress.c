#include "symbols/progress.h"

#include "base/task.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum { DELAY_US = 500000, INTERVAL_US = 100000 };
#define ERASE_LINE "\r\033[K"

struct progress {
    struct task task;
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
    for (; task_rest(&progress->task, drawn ? INTERVAL_US : DELAY_US); drawn = true)
        draw(progress);
    if (drawn)
        fputs(ERASE_LINE, stderr);
    return NULL;
}

struct progress *progress_create(size_t total_steps)
{
    struct progress *progress = g_new0(struct progress, 1);
    progress->total = total_steps;
    task_start(&progress->task, TASK_USUAL, show, progress);
    return progress;
}

void progress_destroy(struct progress *progress)
{
    if (!progress)
        return;
    task_finish(&progress->task);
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

#include "symbols/progress.h"

#include "base/text.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum { DELAY_US = 500000, INTERVAL_US = 100000 };
#define ERASE_LINE "\r\033[K"

static void draw(const struct progress *progress)
{
    const char *path = progress->path;
    g_autofree char *name = text_fit(text_basename(path ? path : "?"), 32);
    fprintf(stderr, ERASE_LINE "heapledger: reading symbols, %zu%%: %s",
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

void progress_show(struct progress *progress)
{
    task_start(&progress->task, TASK_USUAL, show, progress);
}

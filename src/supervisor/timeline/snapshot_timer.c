#include "supervisor/timeline/snapshot_timer.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "formats/folder/folder.h"
#include "formats/heap/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SUFFIX ".heap"

static char *prefix_of(const char *output)
{
    size_t length = strlen(output) - (g_str_has_suffix(output, SUFFIX) ? strlen(SUFFIX) : 0);
    return g_strdup_printf("%.*s.snap-", (int)length, output);
}

static char *path_of(const struct snapshot_timer *series, uint64_t number)
{
    g_autofree char *prefix = prefix_of(series->output);
    return g_strdup_printf("%s%04" PRIu64 SUFFIX, prefix, number);
}

static uint64_t highest_number(const char *output)
{
    g_autofree char *prefix = prefix_of(output);
    g_autofree char *folder = g_path_get_dirname(prefix);
    const char *start = text_basename(prefix);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    uint64_t highest = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        uint64_t number =
            g_str_has_prefix(name, start) ? g_ascii_strtoull(name + strlen(start), NULL, 10) : 0;
        if (number < INT64_MAX)
            highest = MAX(highest, number);
    }
    return highest;
}

static void complain(struct snapshot_timer *series, const struct error *error)
{
    g_autofree char *message = text_safe(error->message);
    if (!series->has_complained)
        fprintf(stderr, "heapledger: a snapshot was not saved: %s\n", message);
    series->has_complained = true;
}

static void save_next(struct snapshot_timer *series, struct symbolizer *symbolizer)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error;
    /* The program may still be loading. */
    if (!folder_read(&profile, series->folder, &error))
        return;
    symbolizer_resolve(symbolizer, &profile);
    g_autofree char *path = path_of(series, series->next);
    if (!heap_file_write(&profile, path, &error)) {
        complain(series, &error);
        return;
    }
    series->next++;
    if (series->options.keep && series->next - series->oldest > series->options.keep) {
        g_autofree char *oldest = path_of(series, series->oldest++);
        unlink(oldest);
    }
}

static gpointer save_on_time(gpointer data)
{
    struct snapshot_timer *series = data;
    struct symbolizer_options symbols = *series->symbols;
    symbols.show_progress = false;
    struct symbolizer *symbolizer = symbolizer_create(&symbols);
    uint64_t every_ns = series->options.every_ns, start_ns = clock_ns(CLOCK_MONOTONIC);
    /* One that takes too long makes the next be left out, not come late. */
    while (task_rest(&series->task,
                     (every_ns - (clock_ns(CLOCK_MONOTONIC) - start_ns) % every_ns) / 1000 + 1))
        save_next(series, symbolizer);
    symbolizer_destroy(symbolizer);
    return NULL;
}

void snapshot_timer_start(struct snapshot_timer *series)
{
    if (!series->options.every_ns)
        return;
    if (!series->next)
        series->oldest = series->next = highest_number(series->output) + 1;
    if (!task_start(&series->task, TASK_USUAL, save_on_time, series))
        complain(series, &(struct error){"no thread could be started"});
}

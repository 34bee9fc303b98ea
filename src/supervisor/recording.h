/* The life of a recording, whether its program is started or attached to: open, tick, checkpoint
 * and seal.
 *
 * The calls come in the order below, and the process is expected to exit afterwards: memory is not
 * given back. A forked child may take over, by starting `series` again.
 */
#ifndef SUPERVISOR_RECORDING_H
#define SUPERVISOR_RECORDING_H

#include "supervisor/timeline/prefetch.h"
#include "supervisor/timeline/snapshot_timer.h"
#include "supervisor/timeline/summing.h"

struct recording_options {
    const char *output;       /* NULL for PROGRAM.PID.heap. */
    const char *ledger_dir;   /* NULL to choose by the file system. */
    uint64_t sample_interval; /* Zero for exact figures. */
    bool paused, no_python;
    struct series_options series;
    struct symbolizer_options symbols;
};

struct recording {
    struct recording_options options;
    struct output output;
    struct workspace workspace;
    struct watcher watcher;
    struct summing summing;
    struct snapshot_timer series;
    struct symbolizer *symbolizer;
    struct prefetch *prefetch;
    bool memory_is_limited;
    uint64_t checkpoint_due_ns;
    unsigned folder_moves; /* How often the program has deleted the folder. */
    char *open_folder;     /* A path that leads to it all the same. */
};

/* Call it before any thread starts. `program` and `pid` make the default name, and `flags` are enum
 * ledger_option. A failure leaves nothing on disk. */
bool recording_open(struct recording *recording, const struct recording_options *options,
                    const char *program, uint32_t pid, char **command, uint32_t flags,
                    struct error *error);

/* Start `series` first. Ticks if that is due, with a checkpoint if one is. Returns whether it did.
 */
bool recording_tick(struct recording *recording);

/* How long the caller may sleep until the next. */
uint64_t recording_patience_ns(const struct recording *recording);

/* The caller then gives the watcher a last tick, or tells it of the end. */
void recording_stop(struct recording *recording);

/* Fills an initialised, empty profile, with symbols. It may end up with no process. */
bool recording_read(struct recording *recording, struct profile *profile, bool keeps_to_one_core,
                    struct error *error);

/* Writes the .heap file. After a failure the folder is up to date, and must stay. */
bool recording_save(struct recording *recording, const struct profile *profile,
                    struct error *error);

#endif

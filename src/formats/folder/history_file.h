/* The histories of a recording in progress, and the folder's `history` file.
 *
 * Their rows have the ledger's site ids, and for a process the image's index plus one. The file is
 * a log of rows, which is written afresh when thinning has made half of it needless. As with the
 * timeline, failing to write it is no error, and reading takes as much of it as is whole.
 */
#ifndef FORMATS_FOLDER_HISTORY_FILE_H
#define FORMATS_FOLDER_HISTORY_FILE_H

#include "formats/ledger/meter.h"
#include "profile/history.h"

struct history_file {
    GPtrArray *images; /* The rows (a GArray) of each that has enough ticks to be judged. */
    GArray *unsaved;
    uint64_t saved; /* Rows in the file. */
};

void history_file_init(struct history_file *file);
void history_file_deinit(struct history_file *file);

/* Adds a tick to a running image's history, if one is due. */
void history_file_tick(struct history_file *file, struct history *history,
                       const struct meter *meter, uint64_t elapsed_ns);

/* Drops the histories of the images whose index plus one is in the set. */
void history_file_forget(struct history_file *file, GHashTable *numbers);

void history_file_save(struct history_file *file, int folder_fd);
void history_file_read(struct history_file *file, int folder_fd);

/* Gives a profile that has its sites and ticks the histories, each ending with what its accounts
 * hold. `site_ids` is as for timeline_export(). */
void history_file_export(const struct history_file *file, const GPtrArray *site_ids,
                         struct profile *profile);

#endif

/* Finds descendants that have no recorder, and that no hook saw start, and names them in the
 * ledger's last launch slots.
 *
 * One that lives long enough is found among its parent's children. A briefer one shows in what the
 * kernel counts for its parent, if that has made no other children.
 */
#ifndef SUPERVISOR_RUN_UNRECORDED_H
#define SUPERVISOR_RUN_UNRECORDED_H

#include "formats/ledger/file.h"
#include "process/procfs/proc_stat.h"
#include "supervisor/storage/workspace.h"

enum { UNRECORDED_SLOTS = LEDGER_LAUNCH_SLOTS - LEDGER_RECORDER_LAUNCH_SLOTS };

/* The caller fills in all but `claims`. All zeros looks for nothing. */
struct unrecorded {
    const struct ledger_file *file;
    const struct workspace *workspace;
    bool is_wanted;
    bool owns_orphans;   /* This process has no children but the program and its orphans. */
    uint32_t first_pid;  /* This process's child. */
    GHashTable *parents; /* Those known to have had children: by pid, or by the image's offset. */
    uint64_t claims[UNRECORDED_SLOTS];
};

/* Call for each new image. `replaced` is the offset of the one before it in its process, or zero.
 */
void unrecorded_note_image(struct unrecorded *unrecorded, uint32_t pid, const struct image *image,
                           uint64_t replaced);

/* Looks through all descendants but those whose pids are in the set. */
void unrecorded_search(struct unrecorded *unrecorded, GHashTable *recorded);

void unrecorded_forget(struct unrecorded *unrecorded, uint64_t offset);

/* For a process whose latest image is at `offset`. All images must have been noted since `stat`. */
void unrecorded_check_parent(struct unrecorded *unrecorded, const struct proc_stat *stat,
                             uint64_t offset);

#endif

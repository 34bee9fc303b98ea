/* Creates, owns and removes a recording's folder, FILE.heap.d, and its empty ledger.
 *
 * It lies beside a FILE that the user chose, and otherwise in the spool, out of the program's way.
 * A lock on the folder keeps two runs apart. Where a shared mapping is unsafe the ledger lies in
 * a folder of its own on tmpfs, and FILE.heap.d has a link to it.
 */
#ifndef SUPERVISOR_STORAGE_WORKSPACE_H
#define SUPERVISOR_STORAGE_WORKSPACE_H

#include "supervisor/storage/output.h"

#include <stdint.h>

struct workspace {
    char *folder;
    char *remote;    /* The ledger's own folder, or NULL. */
    char *variable;  /* The value of LEDGER_OUTPUT_VARIABLE that leads to the ledger. */
    char *set_aside; /* Where the folder of an earlier run was moved, or NULL. */
    struct extender *extender;
    struct folder_recovery *recovery;
    int folder_fd, ledger_fd;
    uint64_t ledger_inode, start_ns;
};

struct ledger_request {
    const char *folder; /* Puts the ledger elsewhere whatever the file system, or is NULL. */
    uint32_t options;   /* enum ledger_option */
    uint64_t sample_interval;
};

/* A failure leaves nothing on disk. */
bool workspace_open(struct workspace *workspace, const struct output *output,
                    struct ledger_request request, struct error *error);

/* `folder`, or the one that has taken its place. */
const char *workspace_present_folder(const struct workspace *workspace);

/* Whether the ledger is elsewhere than in that folder, which then needs checkpoints. */
bool workspace_has_only_link(const struct workspace *workspace);

/* Takes over in a forked child that outlives its parent. */
void workspace_adopt(struct workspace *workspace);

/* Deletes the files, and closes them. */
void workspace_remove(struct workspace *workspace);

#endif

/* Places that a process can reach although it has another user, root folder or set of mounts.
 *
 * Its files are not trusted: no link is followed, and nothing that was there is written to.
 */
#ifndef SUPERVISOR_ATTACH_TARGET_PATHS_H
#define SUPERVISOR_ATTACH_TARGET_PATHS_H

#include "supervisor/storage/workspace.h"

/* A folder of the process's, kept open so that it can be cleared up after the process has gone. */
struct borrowed_folder {
    const char *inner; /* The process's path to it. */
    char *outer;       /* This process's, or NULL if there is no folder. */
    int fd;
};

struct target_paths {
    uint32_t pid;
    bool is_foreign; /* It may be unable to open what this process can. */
    char *sysroot;   /* Where its files are, or NULL if they are where this process's are. */
    int root_fd;
    struct borrowed_folder for_ledger, for_library;
    char *library; /* By the process's path. */
    char *copy;    /* The same file by this process's path, if it is a copy. */
};

void target_paths_init(struct target_paths *paths, uint32_t pid);
void target_paths_deinit(struct target_paths *paths);

/* A folder for workspace_open()'s `ledger_dir`, or NULL. `chosen` is the user's, or NULL. */
const char *target_paths_ledger_dir(struct target_paths *paths, const char *chosen,
                                    struct error *error);

/* Lets the process use the ledger. Returns what the recorder is to be told, for g_free(). */
char *target_paths_share(const struct target_paths *paths, const struct workspace *workspace,
                         struct error *error);

/* Suits injection.provide_library. A copy is needed only until it has been loaded. */
const char *target_paths_provide_library(void *paths, struct error *error);
void target_paths_remove_library(struct target_paths *paths);

#endif

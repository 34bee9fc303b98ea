/* Gives a recording a new folder, in the spool, when the program has deleted its own.
 *
 * The old one is not put back, since the program may count on its being gone. The ledger lives on
 * as an open file, to which the new folder has a link. Any thread may call in.
 */
#ifndef SUPERVISOR_STORAGE_FOLDER_RECOVERY_H
#define SUPERVISOR_STORAGE_FOLDER_RECOVERY_H

#include <stdbool.h>

/* Borrows the descriptors. `folder` is the absolute path of the first. */
struct folder_recovery *folder_recovery_create(const char *folder, int folder_fd, int ledger_fd,
                                               bool expects_scans);
void folder_recovery_destroy(struct folder_recovery *recovery);

/* If the folder has been deleted, makes its descriptor lead to a new one that has the scans so far.
 * Returns how often that has happened. All of these accept NULL. */
unsigned folder_recovery_check(struct folder_recovery *recovery);

/* The new folder, or NULL while there is none. */
const char *folder_recovery_path(struct folder_recovery *recovery);

/* Makes the link lead through this process, after a fork. */
void folder_recovery_adopt(struct folder_recovery *recovery);

#endif

/* Where a recording's folder lies when it is not beside its file.
 *
 * That of /home/me/app.heap is /var/tmp/heapledger-UID/home/me/app.heap.d, so each path leads to
 * the other. Only a spool that is this user's alone is used. All results are for g_free().
 */
#ifndef FORMATS_FOLDER_SPOOL_H
#define FORMATS_FOLDER_SPOOL_H

#include <stdbool.h>

/* The place in a spool for the absolute `path`, whose parents it creates. If it can, it avoids a
 * spool under the folder of `path`. NULL if there is none. */
char *spool_make_place(const char *path);

/* Removes those parents of a place that are empty. It leaves any other path alone. */
void spool_tidy(const char *place);

/* The folder that FILE.heap or FILE.heap.d stands for, beside it or in a spool, or NULL. */
char *spool_find_folder(const char *path);

/* The file that a folder is sealed into, wherever the folder lies, or NULL. */
char *spool_sealed_path(const char *folder);

/* The spooled folders of the recordings in `directory` that nobody supervises, for g_strfreev(). */
char **spool_list_abandoned(const char *directory);

#endif

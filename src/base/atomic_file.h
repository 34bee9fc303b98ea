/* Replaces a file only once its new content is whole.
 *
 * Until then the new file has no name where the file system allows, so no ending leaves it behind.
 */
#ifndef BASE_ATOMIC_FILE_H
#define BASE_ATOMIC_FILE_H

#include <stdbool.h>
#include <sys/types.h>

struct atomic_file {
    char *target; /* With links followed. NULL unless it is open. */
    char *name;   /* NULL while it has none. */
    int fd;
};

/* Both set errno if they fail. The umask applies to `mode`. */
bool atomic_file_open(struct atomic_file *file, const char *path, mode_t mode);
bool atomic_file_commit(struct atomic_file *file);

/* Drops the new file, unless it was committed. */
void atomic_file_close(struct atomic_file *file);

#endif

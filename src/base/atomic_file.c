#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *fresh_name(const struct atomic_file *file)
{
    g_autofree char *folder = g_path_get_dirname(file->target);
    return g_strdup_printf("%s/.heapledger-new-%08x", folder, g_random_int());
}

bool atomic_file_open(struct atomic_file *file, const char *path, mode_t mode)
{
    char *real = realpath(path, NULL);
    *file = (struct atomic_file){.target = real ? real : g_strdup(path)};
    g_autofree char *folder = g_path_get_dirname(file->target);
    /* It gets its name through /proc. */
    file->fd = access("/proc/self/fd", X_OK) == 0
                   ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                   : -1;
    if (file->fd < 0) {
        file->name = fresh_name(file);
        file->fd = open(file->name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    }
    if (file->fd >= 0)
        return true;
    int cause = errno;
    g_clear_pointer(&file->name, g_free);
    g_clear_pointer(&file->target, g_free);
    errno = cause;
    return false;
}

static bool link_as(const struct atomic_file *file, const char *name)
{
    char self[32];
    g_snprintf(self, sizeof self, "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

bool atomic_file_commit(struct atomic_file *file)
{
    if (!file->name && link_as(file, file->target))
        return true;
    /* A crash must not lose both, and a network's disk says only now that it is full. */
    if (fsync(file->fd) != 0 && errno != EINVAL)
        return false;
    if (!file->name) {
        g_autofree char *name = fresh_name(file);
        if (!link_as(file, name))
            return false;
        file->name = g_steal_pointer(&name);
    }
    if (rename(file->name, file->target) != 0)
        return false;
    g_clear_pointer(&file->name, g_free);
    return true;
}

void atomic_file_close(struct atomic_file *file)
{
    if (file->name)
        unlink(file->name);
    if (file->target)
        close(file->fd);
    g_clear_pointer(&file->name, g_free);
    g_clear_pointer(&file->target, g_free);
}

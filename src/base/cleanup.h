/* Releases a variable when its scope ends. GLib's own types use g_autoptr and g_autofree. */
#ifndef BASE_CLEANUP_H
#define BASE_CLEANUP_H

#include <unistd.h>

#define CLEANUP(release) __attribute__((cleanup(release)))

static inline void fd_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

#endif

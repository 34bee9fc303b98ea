#include "symbols/debuginfod.h"

#include "base/cleanup.h"

#include <dlfcn.h>
#include <stdlib.h>

char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return NULL;
    /* Linked in, it would make every start of the tool load curl and TLS. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *client) = dlsym(library, "debuginfod_end");
    int (*find)(void *client, const char *build_id, int size_unless_text, char **path) =
        dlsym(library, kind == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
                                                     : "debuginfod_find_debuginfo");
    void *client = begin && end && find ? begin() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    CLEANUP(fd_close) int fd = find(client, build_id, 0, &path);
    end(client);
    return fd >= 0 ? path : NULL;
}

#include "symbols/debuginfod.h"

#include "base/cleanup.h"

#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

/* Of two threads that fetch one file at once, one may find the other's unfinished cache entry. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int64_t turn_until_us;

static int is_overdue(void *client, long done, long size)
{
    (void)client, (void)done, (void)size;
    return turn_until_us && g_get_real_time() >= turn_until_us;
}

static bool take_turn(int64_t until_us)
{
    struct timespec limit = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
    if ((until_us ? pthread_mutex_timedlock(&turn, &limit) : pthread_mutex_lock(&turn)) != 0)
        return false;
    turn_until_us = until_us;
    return true;
}

static char *fetch(enum debuginfod_file kind, const char *build_id)
{
    /* Linked in, it would make every start of the tool load curl and TLS. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *client) = dlsym(library, "debuginfod_end");
    void (*watch)(void *client, typeof(is_overdue) *stops) =
        dlsym(library, "debuginfod_set_progressfn");
    int (*find)(void *client, const char *build_id, int size_unless_text, char **path) =
        dlsym(library, kind == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
                                                     : "debuginfod_find_debuginfo");
    void *client = begin && end && watch && find ? begin() : NULL;
    if (!client)
        return NULL;
    /* A watcher would replace the progress that the user has asked the library for. */
    if (turn_until_us)
        watch(client, is_overdue);
    char *path = NULL;
    CLEANUP(fd_close) int fd = find(client, build_id, 0, &path);
    end(client);
    return fd >= 0 ? path : NULL;
}

char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id, int64_t until_us)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || !take_turn(until_us))
        return NULL;
    char *path = fetch(kind, build_id);
    pthread_mutex_unlock(&turn);
    return path;
}

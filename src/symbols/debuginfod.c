#include "symbols/debuginfod.h"

#include "base/cleanup.h"
#include "base/task.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

/* Enough for a file that is in the cache. */
#define SHORTEST_WAIT_US (50 * G_TIME_SPAN_MILLISECOND)

/* A file is asked for once: of two threads that fetch it together, one may be told that there is
 * none. A download is never cancelled, since the cache would remember that as a missing file. */
struct download {
    enum debuginfod_file kind;
    char *build_id, *path;
    bool is_done;
};

static GMutex lock;
static GCond one_is_done;
static GHashTable *downloads[DEBUGINFOD_EXECUTABLE + 1]; /* By build id. */
static unsigned under_way;

static char *ask_servers(enum debuginfod_file kind, const char *build_id)
{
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

static gpointer carry_out(gpointer data)
{
    struct download *download = data;
    char *path = ask_servers(download->kind, download->build_id);
    g_mutex_lock(&lock);
    download->path = path;
    download->is_done = true;
    under_way--;
    g_cond_broadcast(&one_is_done);
    g_mutex_unlock(&lock);
    return NULL;
}

/* Under the lock. A download that gets no thread has failed. */
static struct download *find_or_start(enum debuginfod_file kind, const char *build_id)
{
    if (!downloads[kind])
        downloads[kind] = g_hash_table_new(g_str_hash, g_str_equal);
    struct download *download = g_hash_table_lookup(downloads[kind], build_id);
    if (download)
        return download;
    download = g_new(struct download, 1);
    *download = (struct download){.kind = kind, .build_id = g_strdup(build_id)};
    g_hash_table_insert(downloads[kind], download->build_id, download);
    download->is_done = !task_start(NULL, TASK_USUAL, carry_out, download);
    under_way += !download->is_done;
    return download;
}

char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id, int64_t until_us)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return NULL;
    until_us = until_us ? MAX(until_us, g_get_monotonic_time() + SHORTEST_WAIT_US) : G_MAXINT64;
    g_mutex_lock(&lock);
    const struct download *download = find_or_start(kind, build_id);
    for (bool in_time = true; in_time && !download->is_done;)
        in_time = g_cond_wait_until(&one_is_done, &lock, until_us);
    char *path = g_strdup(download->path);
    g_mutex_unlock(&lock);
    return path;
}

void debuginfod_finish(void)
{
    g_mutex_lock(&lock);
    while (under_way)
        g_cond_wait(&one_is_done, &lock);
    g_mutex_unlock(&lock);
}

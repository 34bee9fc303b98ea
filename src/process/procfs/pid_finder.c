#include "process/procfs/pid_finder.h"

#include "base/cleanup.h"
#include "base/file_tests.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_status.h"

uint64_t pid_namespace_of(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/ns/pid", pid);
    return inode_of(path);
}

uint32_t pid_inside(uint32_t pid)
{
    uint32_t inner = status_number(pid, "NSpid", STATUS_LAST);
    return inner ? inner : pid;
}

static gpointer key_of(uint64_t pid_namespace, uint32_t inner_pid)
{
    return GSIZE_TO_POINTER(pid_namespace << 32 ^ inner_pid);
}

static GHashTable *list_foreign(uint64_t own_namespace)
{
    GHashTable *foreign = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = proc_pids();
    for (guint i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        uint64_t pid_namespace = pid_namespace_of(pid);
        uint32_t inner = pid_namespace == own_namespace ? pid : pid_inside(pid);
        if (inner != pid || (pid_namespace && pid_namespace != own_namespace))
            g_hash_table_insert(foreign, key_of(pid_namespace, inner), GUINT_TO_POINTER(pid));
    }
    return foreign;
}

uint32_t pid_finder_find(struct pid_finder *finder, uint64_t pid_namespace, uint32_t inner_pid)
{
    if (pid_namespace && !finder->own_namespace)
        finder->own_namespace = inode_of("/proc/self/ns/pid");
    if (!pid_namespace || !finder->own_namespace || pid_namespace == finder->own_namespace)
        return inner_pid;
    if (!finder->foreign)
        finder->foreign = list_foreign(finder->own_namespace);
    gpointer found = g_hash_table_lookup(finder->foreign, key_of(pid_namespace, inner_pid));
    /* Another user's process hides its namespace, so only its pid there can tell. */
    return GPOINTER_TO_UINT(found ? found
                                  : g_hash_table_lookup(finder->foreign, key_of(0, inner_pid)));
}

void pid_finder_deinit(struct pid_finder *finder)
{
    g_clear_pointer(&finder->foreign, g_hash_table_unref);
}

uint32_t pid_find(uint64_t pid_namespace, uint32_t inner_pid)
{
    CLEANUP(pid_finder_deinit) struct pid_finder finder = {0};
    return pid_finder_find(&finder, pid_namespace, inner_pid);
}

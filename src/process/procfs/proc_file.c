#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>

static char *path_of_thread(uint32_t pid, uint32_t tid, const char *name)
{
    return g_strdup_printf("/proc/%u/task/%u/%s", pid, tid, name);
}

static char *load(const char *path, size_t *size)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    g_file_get_contents(path, &text, &length, NULL);
    if (size)
        *size = length;
    return length > 0 ? g_steal_pointer(&text) : NULL;
}

char *proc_load_thread(uint32_t pid, uint32_t tid, const char *name)
{
    g_autofree char *path = path_of_thread(pid, tid, name);
    return load(path, NULL);
}

GArray *proc_threads(uint32_t pid)
{
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        uint32_t tid = (uint32_t)strtoul(name, NULL, 10);
        g_array_append_val(tids, tid);
    }
    return tids;
}

void proc_add_children(uint32_t pid, GArray *children)
{
    g_autoptr(GArray) tids = proc_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        g_autofree char *list = proc_load_thread(pid, g_array_index(tids, uint32_t, i), "children");
        char *cursor = list;
        for (uint32_t child; cursor && (child = (uint32_t)strtoul(cursor, &cursor, 10));)
            g_array_append_val(children, child);
    }
}

/* Memory is the first thing that an exiting thread gives up, and anyone may read its size. */
static bool has_memory(uint32_t pid, uint32_t tid)
{
    g_autofree char *sizes = proc_load_thread(pid, tid, "statm");
    return sizes && sizes[0] != '0';
}

uint32_t proc_living_thread(uint32_t pid)
{
    if (has_memory(pid, pid))
        return pid;
    g_autoptr(GArray) tids = proc_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        if (has_memory(pid, g_array_index(tids, uint32_t, i)))
            return g_array_index(tids, uint32_t, i);
    return pid;
}

char *proc_path(uint32_t pid, const char *name)
{
    uint32_t tid = proc_living_thread(pid);
    return tid == pid ? g_strdup_printf("/proc/%u/%s", pid, name) : path_of_thread(pid, tid, name);
}

int proc_open(uint32_t pid, const char *name, int flags)
{
    g_autofree char *path = proc_path(pid, name);
    return open(path, flags | O_CLOEXEC);
}

char *proc_load(uint32_t pid, const char *name, size_t *size)
{
    g_autofree char *path = proc_path(pid, name);
    return load(path, size);
}

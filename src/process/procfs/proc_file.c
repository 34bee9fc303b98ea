#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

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

static GArray *list_numbers(const char *folder)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        uint32_t number = (uint32_t)strtoul(name, NULL, 10);
        if (g_ascii_isdigit(*name))
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *proc_pids(void)
{
    return list_numbers("/proc");
}

GArray *proc_descriptors(uint32_t pid)
{
    g_autofree char *path = proc_path(pid, "fd");
    return list_numbers(path);
}

GArray *proc_threads(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    return list_numbers(path);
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
bool proc_has_memory(uint32_t pid, uint32_t tid)
{
    g_autofree char *sizes = proc_load_thread(pid, tid, "statm");
    return sizes && sizes[0] != '0';
}

uint32_t proc_living_thread(uint32_t pid)
{
    if (proc_has_memory(pid, pid))
        return pid;
    g_autoptr(GArray) tids = proc_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        if (proc_has_memory(pid, g_array_index(tids, uint32_t, i)))
            return g_array_index(tids, uint32_t, i);
    return pid;
}

char *proc_path(uint32_t pid, const char *name)
{
    if (pid == PROC_SELF)
        return g_strconcat("/proc/self/", name, NULL);
    uint32_t tid = proc_living_thread(pid);
    return tid == pid ? g_strdup_printf("/proc/%u/%s", pid, name) : path_of_thread(pid, tid, name);
}

char *proc_link(uint32_t pid, const char *name)
{
    g_autofree char *path = proc_path(pid, name);
    return g_file_read_link(path, NULL);
}

char *proc_descriptor_link(uint32_t pid, uint32_t fd)
{
    g_autofree char *path = proc_descriptor_path(pid, fd);
    return g_file_read_link(path, NULL);
}

char *proc_rooted(uint32_t pid, const char *path)
{
    g_autofree char *root = proc_path(pid, "root");
    return g_strconcat(root, path, NULL);
}

char *proc_descriptor_path(uint32_t pid, uint32_t fd)
{
    g_autofree char *name = g_strdup_printf("fd/%u", fd);
    return proc_path(pid, name);
}

int proc_open(uint32_t pid, const char *name, int flags)
{
    g_autofree char *path = proc_path(pid, name);
    return open(path, flags | O_CLOEXEC);
}

char *proc_load(uint32_t pid, const char *name)
{
    g_autofree char *path = proc_path(pid, name);
    return load(path, NULL);
}

char **proc_load_words(uint32_t pid, const char *name)
{
    size_t size = 0;
    g_autofree char *path = proc_path(pid, name);
    g_autofree char *text = load(path, &size);
    /* A program that sets its title pads it. */
    while (g_str_equal(name, "cmdline") && size > 0 &&
           (text[size - 1] == '\0' || text[size - 1] == ' '))
        text[--size] = '\0';
    GPtrArray *words = g_ptr_array_new();
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_ptr_array_add(words, g_strdup(text + at));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

char *proc_load_timers(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/timers", pid);
    return load(path, NULL);
}

#include "scan/roots/kernel_roots.h"

#include "process/procfs/proc_file.h"

#include <string.h>

/* Each is in hexadecimal, after `mark`. */
static void link_values(struct pointers *pointers, char *text, const char *mark)
{
    while (text && (text = strstr(text, mark)))
        pointers_link_value(pointers, g_ascii_strtoull(text + strlen(mark), &text, 16));
}

static void link_epoll_sets(struct pointers *pointers)
{
    uint32_t pid = pointers->space->pid;
    g_autofree char *folder = proc_path(pid, "fd");
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *number; listing && (number = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, number, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (g_strcmp0(target, "anon_inode:[eventpoll]") != 0)
            continue;
        g_autofree char *name = g_build_filename("fdinfo", number, NULL);
        g_autofree char *entries = proc_load(pid, name, NULL);
        link_values(pointers, entries, " data:");
    }
}

/* A line reads "signal: NUMBER/VALUE". The next has a slash too, before a word. */
static void link_timers(struct pointers *pointers)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/timers", pointers->space->pid);
    g_autofree char *timers = NULL;
    g_file_get_contents(path, &timers, NULL, NULL);
    link_values(pointers, timers, "/");
}

void kernel_roots_add(struct pointers *pointers)
{
    link_epoll_sets(pointers);
    link_timers(pointers);
    graph_end_root(pointers->graph, (struct holder){.kind = HOLDER_KERNEL});
}

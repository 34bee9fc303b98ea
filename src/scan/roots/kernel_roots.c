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
    g_autoptr(GArray) fds = proc_descriptors(pid);
    for (guint i = 0; i < fds->len; i++) {
        uint32_t fd = g_array_index(fds, uint32_t, i);
        g_autofree char *target = proc_descriptor_link(pid, fd);
        if (g_strcmp0(target, "anon_inode:[eventpoll]") != 0)
            continue;
        g_autofree char *name = g_strdup_printf("fdinfo/%u", fd);
        g_autofree char *entries = proc_load(pid, name);
        link_values(pointers, entries, " data:");
    }
}

/* A line reads "signal: NUMBER/VALUE". The next has a slash too, before a word. */
static void link_timers(struct pointers *pointers)
{
    g_autofree char *timers = proc_load_timers(pointers->space->pid);
    link_values(pointers, timers, "/");
}

void kernel_roots_add(struct pointers *pointers)
{
    link_epoll_sets(pointers);
    link_timers(pointers);
    graph_end_root(pointers->graph, (struct holder){.kind = HOLDER_KERNEL});
}

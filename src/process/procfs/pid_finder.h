/* Finds a process of any pid namespace under the pid that it has here. */
#ifndef PROCESS_PROCFS_PID_FINDER_H
#define PROCESS_PROCFS_PID_FINDER_H

#include <glib.h>
#include <stdint.h>

/* Starts zeroed. It lists /proc at most once, so it knows no process that is younger than that. */
struct pid_finder {
    uint64_t own_namespace;
    GHashTable *foreign; /* NULL until /proc has been listed. */
};

/* The inode that names a process's pid namespace, or zero if it may not be known. */
uint64_t pid_namespace_of(uint32_t pid);

/* The pid that a process or thread has in its own namespace. */
uint32_t pid_inside(uint32_t pid);

/* Returns zero if the namespace is another and shows no such process. An unknown one, zero, is
 * taken for this process's own. */
uint32_t pid_finder_find(struct pid_finder *finder, uint64_t pid_namespace, uint32_t inner_pid);
void pid_finder_deinit(struct pid_finder *finder);

/* The same, for a single question. */
uint32_t pid_find(uint64_t pid_namespace, uint32_t inner_pid);

#endif

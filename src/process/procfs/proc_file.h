/* The files of a process in /proc, whatever their length and whichever of its threads live.
 *
 * Once the main thread has exited, /proc/PID shows no memory, descriptors, root or program, though
 * the process runs on. These functions then go through another thread. Strings are for g_free().
 */
#ifndef PROCESS_PROCFS_PROC_FILE_H
#define PROCESS_PROCFS_PROC_FILE_H

#include <glib.h>
#include <stdint.h>

/* The threads' ids (uint32_t), oldest first. None if the process has gone. */
GArray *proc_threads(uint32_t pid);

/* Appends the pids (uint32_t) of its children. Some may be missed while others end. */
void proc_add_children(uint32_t pid, GArray *children);

/* The oldest thread that has not exited, or `pid` if there is none. */
uint32_t proc_living_thread(uint32_t pid);

/* The path of what the threads share, such as "maps" or "root". It serves while that thread lives.
 */
char *proc_path(uint32_t pid, const char *name);

/* Opens that path, close-on-exec. Returns -1 with errno set if it cannot. */
int proc_open(uint32_t pid, const char *name, int flags);

/* All of that file, with a NUL after it, or NULL if it is empty or unreadable. `size` may be NULL.
 */
char *proc_load(uint32_t pid, const char *name, size_t *size);

/* The same for one thread's own file, such as "status" or "syscall", even if it has exited. */
char *proc_load_thread(uint32_t pid, uint32_t tid, const char *name);

#endif

/* The files of a process in /proc, whatever their length and whichever of its threads live.
 *
 * Once the main thread has exited, /proc/PID shows no memory, descriptors, root or program, though
 * the process runs on. These functions then go through another thread. Strings are for g_free().
 */
#ifndef PROCESS_PROCFS_PROC_FILE_H
#define PROCESS_PROCFS_PROC_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* For this process's own files: /proc may be another namespace's, and know it by another pid. */
#define PROC_SELF UINT32_MAX

/* The pids (uint32_t) of all processes. */
GArray *proc_pids(void);

/* The numbers (uint32_t) of its open descriptors. */
GArray *proc_descriptors(uint32_t pid);

/* The threads' ids (uint32_t), oldest first. None if the process has gone. */
GArray *proc_threads(uint32_t pid);

/* Appends the pids (uint32_t) of its children. Some may be missed while others end. */
void proc_add_children(uint32_t pid, GArray *children);

/* False once that thread has exited, or is about to. */
bool proc_has_memory(uint32_t pid, uint32_t tid);

/* The oldest thread that has not exited, or `pid` if there is none. */
uint32_t proc_living_thread(uint32_t pid);

/* The path of what the threads share, such as "maps" or "root". It serves while that thread lives.
 */
char *proc_path(uint32_t pid, const char *name);

/* Where that link leads, or NULL. */
char *proc_link(uint32_t pid, const char *name);
char *proc_descriptor_link(uint32_t pid, uint32_t fd);

/* A path that leads here to what the process sees at the absolute `path`. */
char *proc_rooted(uint32_t pid, const char *path);

/* A path to an open descriptor. */
char *proc_descriptor_path(uint32_t pid, uint32_t fd);

/* Opens proc_path(), close-on-exec. Returns -1 with errno set if it cannot. */
int proc_open(uint32_t pid, const char *name, int flags);

/* All of that file, or NULL if it is empty or unreadable. */
char *proc_load(uint32_t pid, const char *name);

/* The strings of "cmdline" or "environ", for g_strfreev(), less any padding. Never NULL. */
char **proc_load_words(uint32_t pid, const char *name);

/* As proc_load(), for one thread's own file, such as "status", even if it has exited. */
char *proc_load_thread(uint32_t pid, uint32_t tid, const char *name);

/* Its POSIX timers, which no thread has a file for. */
char *proc_load_timers(uint32_t pid);

#endif

/* The lines of /proc/PID/status. */
#ifndef PROCESS_PROCFS_PROC_STATUS_H
#define PROCESS_PROCFS_PROC_STATUS_H

#include <stdint.h>

enum { STATUS_FIRST = 0, STATUS_LAST = -1 };

/* One of the tab-separated values of the line "NAME:", for g_free(), or NULL. */
char *status_text(uint32_t pid, const char *name, int column);

/* The same as a decimal number, or zero. */
uint32_t status_number(uint32_t pid, const char *name, int column);

/* The same, from a file that has been read already. */
uint32_t status_number_in(const char *status, const char *name, int column);

/* A line about the whole process's memory, such as "VmHWM", or zero. */
uint64_t status_memory_bytes(uint32_t pid, const char *name);

#endif

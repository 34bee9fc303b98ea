/* Learns how a process ended that its own parent waits for. */
#ifndef PROCESS_PROCFS_ENDING_H
#define PROCESS_PROCFS_ENDING_H

#include <stdbool.h>
#include <stdint.h>

/* Call while it runs. Returns a descriptor for the caller to close, or -1. */
int ending_watch(uint32_t pid);

/* Fails if it is unknown. Before Linux 6.15 it is known only until the parent has waited. */
bool ending_status(uint32_t pid, int watch_fd, int *wait_status);

#endif

/* Copies a ledger that lies on tmpfs into the recording's folder, to outlive the machine. */
#ifndef SUPERVISOR_STORAGE_CHECKPOINT_H
#define SUPERVISOR_STORAGE_CHECKPOINT_H

#include <stdbool.h>

/* If it fails, the checkpoint before stays. */
bool checkpoint_write(int ledger_fd, int folder_fd);

#endif

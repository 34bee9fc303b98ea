/* Opens a core file from the kernel or gcore, of x86-64 or AArch64. It may hold anything. */
#ifndef PROCESS_CORE_CORE_FILE_H
#define PROCESS_CORE_CORE_FILE_H

#include "process/core/frozen.h"

/* Succeeds if any memory can be read, and lists what is missing. On failure there is nothing to
 * deinit. */
bool core_file_open(struct frozen_process *process, const char *path,
                    const struct frozen_files *files, struct error *error);

#endif

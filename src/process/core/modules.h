/* Finds a frozen process's modules by their ELF headers, and for each a file of the same build. */
#ifndef PROCESS_CORE_MODULES_H
#define PROCESS_CORE_MODULES_H

#include "process/core/frozen.h"

/* Sets `modules` and `executable`. A file without a build id is taken only if its first page is the
 * same, and it is no newer than `moment_ns` (CLOCK_REALTIME) or is the user's choice. */
void frozen_find_modules(struct frozen_process *process, const struct frozen_files *files,
                         uint64_t moment_ns);

#endif

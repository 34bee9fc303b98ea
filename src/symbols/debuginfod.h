/* Fetches files from the debuginfod servers that the user names in DEBUGINFOD_URLS. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include <stdint.h>

enum debuginfod_file { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE };

/* Returns the file's path in the client's cache, which the caller frees, or NULL. It stops waiting
 * at about `until_us` (g_get_monotonic_time), unless that is zero; the download then goes on. */
char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id, int64_t until_us);

/* Waits for such downloads, as a process must before it forks or exits. */
void debuginfod_finish(void);

#endif

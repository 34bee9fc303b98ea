/* Fetches files from the debuginfod servers that the user names in DEBUGINFOD_URLS. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include <stdint.h>

enum debuginfod_file { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE };

/* Returns the file's path in the client's cache, which the caller frees, or NULL. Past
 * `until_us`, by g_get_real_time(), only the cache serves. Zero is no limit. */
char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id, int64_t until_us);

#endif

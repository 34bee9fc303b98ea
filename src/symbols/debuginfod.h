/* Fetches files from the debuginfod servers that the user names in DEBUGINFOD_URLS. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

enum debuginfod_file { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE };

/* Returns the file's path in the client's cache, which the caller frees, or NULL. */
char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id);

#endif

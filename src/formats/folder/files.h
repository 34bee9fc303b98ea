/* The small files that lie beside the ledger in FILE.heap.d. Each starts with eight bytes that
 * name its kind and version, and like the ledger has the machine's byte order. */
#ifndef FORMATS_FOLDER_FILES_H
#define FORMATS_FOLDER_FILES_H

#include "base/reader.h"

#define FOLDER_STATUS "status"
#define FOLDER_TIMELINE "timeline"
#define FOLDER_HISTORY "history"
#define FOLDER_PAGES "pages"
#define FOLDER_SCANS "scans"
#define FOLDER_CHECKPOINT "checkpoint" /* A copy of a ledger that lies elsewhere. */
#define FOLDER_HOME "home"             /* Beside such a ledger: a link back to the folder. */
#define FOLDER_DRAFT "draft"           /* Becomes one of the others once it is whole. */

enum { FOLDER_MAGIC_SIZE = 8 };

/* Whether a supervisor holds the open folder's lock. */
bool folder_is_supervised(int folder_fd);

/* Opens a new, private file for reading and writing, in place of any old one. */
int folder_file_create(int folder_fd, const char *name);

/* Opens a file to append to or, `afresh`, a draft with the magic, which folder_update_end() puts in
 * its place. Returns -1 on failure. */
int folder_update_begin(int folder_fd, const char *name, const char *magic, bool afresh);
bool folder_update_end(int folder_fd, const char *name, bool afresh);

/* Opens a regular file for reading, or returns -1 with errno set. */
int folder_file_open(int folder_fd, const char *name);

/* Returns the file's bytes, to g_free(), with `reader` set after the magic. If the file is missing
 * or of another kind, the reader has failed. */
uint8_t *folder_file_load(int folder_fd, const char *name, const char *magic,
                          struct reader *reader);

bool folder_file_take(struct reader *reader, void *copy, size_t size);

#endif

/* Copies a ledger's parts out of its file, which may be growing, cut short or scribbled on.
 *
 * It reads rather than maps: a copy is needed for checking anyway, a truncated file cannot raise
 * SIGBUS, and holes and a limit on address space cost nothing. One thread uses each ledger_file.
 */
#ifndef FORMATS_LEDGER_FILE_H
#define FORMATS_LEDGER_FILE_H

#include "base/error.h"
#include "ledger/layout.h"

#include <glib.h>

enum { LEDGER_BATCH_BYTES = 1 << 16 };

struct ledger_file {
    int fd; /* Borrowed. */
    /* How many more bytes of tables may be read. It bounds the work on tables that overlap. */
    uint64_t budget;
    GHashTable *listed; /* The offsets of the images that are known. */
    bool sampled;
};

/* A copy of struct ledger_image, with counts that name only published entries. */
struct image {
    uint64_t offset, forked_from, start_ns, threads, pid_namespace, load;
    uint32_t pid, parent_pid, flags, losses, site_base;
    struct ledger_bytes executable, arguments, allocator;
    struct ledger_addresses addresses;
    struct ledger_python python;
    struct ledger_bad_free bad_free;
    uint64_t first_segments[LEDGER_TABLE_KINDS], counts[LEDGER_TABLE_KINDS];
    uint64_t peak[LEDGER_SPACES];
    uint64_t first_event_segment;
    bool paused;
    bool began_exec;
    bool exiting; /* It has asked for its scan at exit. */
};

struct table_cursor {
    struct ledger_file *file;
    enum ledger_table_kind kind;
    uint64_t skip, remaining;           /* Entries. */
    uint64_t position, left_in_segment; /* Of the next entry. */
    uint64_t next_segment, segments_entered, landmark;
    bool failed;
};

void ledger_file_init(struct ledger_file *file, int fd);
void ledger_file_deinit(struct ledger_file *file);

/* Keeps the supervisor from taking images out of the ledger, until the descriptor is closed. */
void ledger_file_hold(int fd);

/* `name` is for messages. */
bool ledger_file_header(const struct ledger_file *file, struct ledger_header *header,
                        const char *name, struct error *error);

/* Appends the offsets (uint64_t) of images not yet listed, oldest first. False if the list is
 * damaged, so that some may be missing. */
bool ledger_file_list_images(struct ledger_file *file, GArray *offsets);

bool ledger_file_image(const struct ledger_file *file, uint64_t offset, struct image *image);

/* Returns a copy with a NUL added, to g_free(), or NULL if it is unreadable or over `limit`. */
char *ledger_file_bytes(const struct ledger_file *file, struct ledger_bytes bytes, size_t limit);

/* Starts after the first `skip` entries. */
struct table_cursor table_cursor_start(struct ledger_file *file, const struct image *image,
                                       enum ledger_table_kind kind, uint64_t skip);

/* Its remaining count, which may be wild, unless the file takes too little space for that. */
uint64_t table_cursor_most_stored(const struct table_cursor *cursor);

/* Copies the next entries into LEDGER_BATCH_BYTES at `batch`, and returns how many. Zero is the
 * end, which came early if `failed` is set. */
size_t table_cursor_read(struct table_cursor *cursor, void *batch);

/* Appends those entries of a table that `entries` does not hold yet. False if it is damaged. */
bool ledger_file_extend(struct ledger_file *file, const struct image *image,
                        enum ledger_table_kind kind, GArray *entries);

#endif

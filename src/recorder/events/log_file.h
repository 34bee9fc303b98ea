/* A text file that the recorder appends to, one thread at a time.
 *
 * A regular file is written through a mapping, so a kill loses nothing; it then ends in blank
 * lines. Anything else gets a write for each append. The program may close the descriptor and use
 * its number again, so it is checked before each use, and the file is opened anew if need be.
 */
#ifndef RECORDER_EVENTS_LOG_FILE_H
#define RECORDER_EVENTS_LOG_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum log_file_option {
    LOG_FILE_UNIQUE = 1 << 0, /* Fails if it exists, and is for its owner only. */
    LOG_FILE_STREAM = 1 << 1, /* Is never mapped, so that it can be followed as it grows. */
};

struct log_file {
    int fd;
    uint64_t device, inode;
    bool is_stream;
    bool failed;     /* Something was lost, and nothing more is written. */
    uint64_t length; /* Without the padding and the trailer. */
    char *window;
    uint64_t window_offset;
    size_t window_size;
    const char *trailer;
    char path[PATH_MAX];
};

/* Returns zero or an errno value. */
int log_file_open(struct log_file *file, const char *path, unsigned options);
/* Goes on writing to where standard error leads now. */
bool log_file_open_standard_error(struct log_file *file);
/* Writes nothing, so a forked child may let go of its parent's file. A zeroed one is closed. */
void log_file_close(struct log_file *file);

void log_file_append(struct log_file *file, const char *bytes, size_t size);

/* Drops the padding and keeps the trailer at the end, also through further appends, which become
 * slow. NULL undoes that. A stream cannot take its trailer back, and gets it just once. */
void log_file_set_trailer(struct log_file *file, const char *trailer);

#endif

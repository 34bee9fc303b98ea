/* A text file that the recorder appends to, one thread at a time.
 *
 * A long regular file is written in batches, whose lines wait in its tail; anything else gets a
 * write for each append. Others may truncate the file, which then goes on from its new end. The
 * program may close the descriptor and use its number again, so it is checked before each use, and
 * the file is opened anew if need be.
 */
#ifndef RECORDER_EVENTS_LOG_FILE_H
#define RECORDER_EVENTS_LOG_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum log_file_option {
    LOG_FILE_UNIQUE = 1 << 0, /* Fails if it exists, and is for its owner only. */
    LOG_FILE_STREAM = 1 << 1, /* Has no tail, so that it can be followed as it grows. */
};

struct log_file {
    int fd;
    uint64_t device, inode;
    bool is_stream;
    bool failed; /* Something was lost, and nothing more is written. */
    unsigned mode;
    uint64_t length;       /* As last seen, with the trailer if that is there. */
    uint64_t direct_bytes; /* Written without a tail, since one was last tried. */
    struct tail *tail;
    size_t tail_written; /* How much of it the file has. */
    const char *trailer;
    size_t trailer_written;
    char path[PATH_MAX];
};

/* Returns zero or an errno value. */
int log_file_open(struct log_file *file, const char *path, unsigned options);
/* Goes on writing to where standard error leads now. */
bool log_file_open_standard_error(struct log_file *file);
/* Writes nothing, so a forked child may let go of its parent's file. A zeroed one is closed. */
void log_file_close(struct log_file *file);

void log_file_append(struct log_file *file, const char *bytes, size_t size);

/* Writes the tail out and keeps the trailer at the end, also through further appends, which become
 * slow. NULL undoes that. A stream cannot take its trailer back, and gets it just once. */
void log_file_set_trailer(struct log_file *file, const char *trailer);

#endif

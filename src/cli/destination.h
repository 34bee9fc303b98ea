/* Where a command's output goes: a file, standard output, or a file and then the browser. */
#ifndef CLI_DESTINATION_H
#define CLI_DESTINATION_H

#include "base/error.h"

#include <stdio.h>

struct destination {
    const char *path; /* NULL for standard output. */
    int format;       /* Negative until it is chosen. */
    bool browse;
    char *made_path; /* For g_free(): `path`, if the user gave none. */
};

/* Unless a format was chosen, picks one of `formats` (NULL-terminated) by the path's ending. It
 * refuses an ending that promises a format which is not among them. */
bool destination_settle_format(struct destination *destination, const char *const *formats,
                               struct error *error);

/* For a format that is not read in a terminal: unless it is redirected, it goes to a file in the
 * current folder, named like the recording with `ending` added. */
void destination_avoid_terminal(struct destination *destination, const char *recording,
                                const char *ending);

/* An existing file keeps its content until destination_close() succeeds. */
FILE *destination_open(const struct destination *destination, struct error *error);
void destination_abandon(FILE *out);

/* Also names a file that the user did not, and starts the browser if that was asked for. */
bool destination_close(const struct destination *destination, FILE *out, struct error *error);

#endif

/* The files that may be the modules of a log. Each list is a GArray of struct log_candidate, which
 * owns the paths. */
#ifndef SYMBOLS_LOG_FILES_H
#define SYMBOLS_LOG_FILES_H

#include "symbols/symbolizer.h"

struct log_candidate {
    char *path;
    uint64_t loaded_at; /* The address of its first mapping in a running process, or zero. */
    bool is_program;    /* It may stand for a logged program of another name. */
    bool used;
};

/* Those that the user named, and then those that the running process maps. Sets `live` to whether
 * there is such a process and it could be read. */
GArray *log_files_offered(const struct symbolizer_options *options, bool *live);

/* Where a module of that name may be. `log_path` may be NULL. */
GArray *log_files_guessed(const char *module, const char *log_path,
                          const struct symbolizer_options *options);

#endif

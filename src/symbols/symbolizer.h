/* Turns a module's addresses into functions, lines and inlined frames.
 *
 * A symbolizer remembers what it has looked up, so the work can be done while the program still
 * runs. One thread uses it at a time. It never fails: each module's `symbols` says what was found.
 */
#ifndef SYMBOLS_SYMBOLIZER_H
#define SYMBOLS_SYMBOLIZER_H

#include "profile/profile.h"

/* The strings must outlive the symbolizer. */
struct symbolizer_options {
    char **debug_dirs; /* NULL-terminated, or NULL. */
    const char *sysroot;
    const char *open_program; /* A path to a running program's file, which may be deleted. */
    int64_t fetch_until_us;   /* As debuginfod_fetch() takes it. */
    bool show_progress;       /* On standard error, when symbolizer_resolve() is slow. */
    /* For logs: see symbols/log_placement.h. */
    char **executables; /* NULL-terminated, or NULL. */
    uint32_t live_pid;  /* The process that wrote the log, or zero. */
    bool keep_mangled;
};

struct symbolizer;

struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Looks up return addresses ahead of symbolizer_resolve(). Keeps no pointer to its arguments. */
void symbolizer_prepare(struct symbolizer *symbolizer, const struct module *module,
                        const uint64_t *addresses, size_t count);

/* Fills in the frames of each module for which more can be found than the profile has. */
void symbolizer_resolve(struct symbolizer *symbolizer, struct profile *profile);

#endif

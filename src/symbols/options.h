/* Where to look for symbols, and how to show them. */
#ifndef SYMBOLS_OPTIONS_H
#define SYMBOLS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* The strings must outlive the symbolizer. */
struct symbolizer_options {
    char **debug_dirs; /* NULL-terminated, or NULL. */
    const char *sysroot;
    const char *open_program; /* A path to a running program's file, which may be deleted. */
    int64_t fetch_until_us;   /* As debuginfod_fetch() takes it. */
    bool is_offline;          /* No server is asked. */
    bool show_progress;       /* On standard error, when symbolizer_resolve() is slow. */
    uint32_t live_pid;        /* A process that has the modules loaded or wrote the log, or zero. */
    /* For logs: see symbols/log/placement.h. */
    char **executables; /* NULL-terminated, or NULL. */
    bool keep_mangled;
};

#endif

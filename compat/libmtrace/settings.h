/* libmtrace's six variables. */
#ifndef LIBMTRACE_SETTINGS_H
#define LIBMTRACE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

/* Which events get a backtrace. */
enum mode { MODE_RESIDENT, MODE_FULL, MODE_ALLOC, MODE_ATOP, MODE_WATERMARKS };

struct settings {
    const char *log_dir; /* In the environment, or NULL for standard error. */
    bool readable;
    enum mode mode;
    uint64_t depth, low_mark, high_mark;
};

/* A value that makes no sense is passed over, with a line on standard error. */
struct settings settings_read(char **environment);

#endif

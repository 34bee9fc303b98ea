/* Finds a command's file as a shell would, and tells how the recorder can reach it. */
#ifndef PROCESS_LAUNCH_PROGRAM_H
#define PROCESS_LAUNCH_PROGRAM_H

#include "base/error.h"

enum program_verdict {
    PROGRAM_FINE,
    PROGRAM_NOT_FOUND,
    PROGRAM_NOT_EXECUTABLE,
    PROGRAM_OUT_OF_REACH, /* It would run, but nothing would be recorded. */
};

struct program {
    char *path;         /* Always has a slash. */
    bool needs_libasan; /* Which wants to be the first library. */
    char *static_file;  /* The program or its interpreter, if that is statically linked. */
};

/* A script is judged by its interpreter. Any verdict but PROGRAM_FINE fills in `error`. */
enum program_verdict program_init(struct program *program, const char *name, struct error *error);
void program_deinit(struct program *program);

#endif

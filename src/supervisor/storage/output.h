/* Decides where a recording is saved, and finds out early if it cannot be. */
#ifndef SUPERVISOR_STORAGE_OUTPUT_H
#define SUPERVISOR_STORAGE_OUTPUT_H

#include "base/error.h"

struct output {
    char *name; /* As the user gave it. */
    char *path; /* Absolute, with links followed. NULL for /dev/null: nothing is saved. */
    bool is_default;
};

/* The default name is read only if `chosen` is NULL. */
bool output_init(struct output *output, const char *chosen, const char *default_name,
                 struct error *error);
void output_deinit(struct output *output);

#endif

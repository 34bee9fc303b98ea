/* Finds the recorder, and makes the environment that loads it into a program. */
#ifndef SUPERVISOR_RUN_PRELOAD_H
#define SUPERVISOR_RUN_PRELOAD_H

#include "base/error.h"

struct preload {
    char *library; /* A path that LD_PRELOAD can hold. */
    char *shelter; /* A temporary folder with a link to the library, if its own path will not do. */
};

bool preload_init(struct preload *preload, struct error *error);

/* Also removes the link, so no program may be started through it afterwards. */
void preload_deinit(struct preload *preload);

/* Returns "NAME=value" settings, for g_strfreev(). The first is the one that names the output. */
char **preload_settings(const struct preload *preload, const char *output, bool needs_libasan,
                        bool for_leaks);

/* The path of a library that was installed with this program, for g_free(), or NULL. */
char *preload_find_library(const char *name, struct error *error);

#endif

/* The allocators whose blocks were recorded in a process, apart from a shared libc's. */
#ifndef PROFILE_ALLOCATORS_H
#define PROFILE_ALLOCATORS_H

#include "profile/profile.h"

struct allocator {
    char *name;   /* Such as "jemalloc", or a shared library's file name. */
    char *module; /* The path of the file that holds it. NULL for a shared musl. */
    bool is_built_in;
    bool is_malloc; /* The process's plain malloc leads to it. */
};

/* Returns an array of struct allocator, which frees their strings. Any that is malloc is first. */
GArray *process_allocators(const struct process *process);

#endif

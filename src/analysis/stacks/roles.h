/* Tells the code that a user wants to see from allocation wrappers, runtimes and start-up code. */
#ifndef ANALYSIS_STACKS_ROLES_H
#define ANALYSIS_STACKS_ROLES_H

#include <stdbool.h>

/* Where name, file and module disagree, the later role holds. */
enum role {
    ROLE_OWN,
    ROLE_RUNTIME,   /* A standard library or container, which may call the user's code back. */
    ROLE_HOST,      /* The runtime's, but the user's code may be inlined into it unseen. */
    ROLE_ALLOCATOR, /* It hands out memory and does nothing else. */
    ROLE_START_UP,  /* It and its callers only start a process or a thread. */
};

/* `stripped` is what name_strip() makes of `name`. */
enum role role_of_function(const char *name, const char *stripped, bool returns_no_block);
enum role role_of_file(const char *path);
enum role role_of_module(const char *path);
bool module_is_musl(const char *path);

/* In the NULL-terminated list, a final * stands for any ending. */
bool name_is_listed(const char *name, const char *const *list);

/* For a function of a runtime's module that role_of_function() took for the user's. */
enum role role_in_runtime_module(const char *name);

#endif

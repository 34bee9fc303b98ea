/* Puts a wrapper that preloads a library in a program's place, and takes it away again.
 *
 * The program becomes PATH_, the very same file. At every moment PATH is one or the other, whole.
 */
#ifndef PROCESS_LAUNCH_HOOK_H
#define PROCESS_LAUNCH_HOOK_H

#include "base/error.h"

/* These are exit statuses, as install_hook.sh has them. */
enum hook_status {
    HOOK_DONE = 0,
    HOOK_FAILED = 1,
    HOOK_NO_PROGRAM = 2,
    HOOK_USAGE = 3,
    HOOK_WRONG_STATE = 4,
    HOOK_NO_LIBRARY = 5,
    HOOK_UNKNOWN_VERB = 7,
};

struct hook {
    const char *library, *folder; /* Absolute. */
    bool logs;                    /* The library is libmtrace.so, not the recorder. */
};

/* Whether the program could be hooked, or else unhooked. It changes nothing. */
enum hook_status hook_check(const char *path, bool installing, struct error *error);

/* Call hook_check() first. */
bool hook_install(const struct hook *hook, const char *path, struct error *error);
bool hook_uninstall(const char *path, struct error *error);

#endif

/* Calls a function of the recorder in a running process, loading the library if need be.
 *
 * It borrows one thread, at a safe point, while the others run on. The caller keeps SIGCHLD
 * blocked in every thread, and does not ignore it.
 */
#ifndef PROCESS_INJECT_INJECT_H
#define PROCESS_INJECT_INJECT_H

#include "base/error.h"

#include <stdint.h>

struct injection {
    uint32_t pid;
    uint64_t limit_ns;
    /* Returns the library's path in that process, or NULL. It is not asked if one is loaded. */
    const char *(*provide_library)(void *data, struct error *error);
    void *data;

    int result;        /* The function's. */
    uint64_t pause_ns; /* How long the thread was kept from its work. */
};

bool inject_call(struct injection *injection, const char *symbol, const char *argument,
                 struct error *error);

#endif

/* Sends a library function's callers to a hook, where exporting the hook will not do.
 *
 * The function's entry in its module's symbol table is changed, so that whatever binds to it later
 * gets the hook: lazy calls, dlsym(), and libraries yet to be opened, even with RTLD_DEEPBIND.
 * The only code that changes is a PLT entry that the loader has made skip its GOT slot.
 * No module may be unloaded during a call.
 */
#ifndef RECORDER_LOADER_REDIRECT_H
#define RECORDER_LOADER_REDIRECT_H

#include "recorder/loader/dynamic.h"

#include <stdbool.h>

enum { MAX_REDIRECTIONS = 512 };

struct redirections {
    struct redirection {
        struct definition definition;
        uintptr_t original, hook;
        bool already_bound;
    } entries[MAX_REDIRECTIONS];
    size_t count;
    bool overflowed;
};

/* With `already_bound`, the GOT slots that hold the function now are changed too. */
void redirections_add(struct redirections *list, struct definition definition, void *hook,
                      bool already_bound);

/* Returns false if the system refused any change, or the list had no room for one. */
bool redirections_apply(const struct redirections *list);

/* Changes the loader's own pointers to a function, and no others. */
void redirect_in_loader(void *original, void *hook);

/* Makes the direct calls from one function to another reach the hook. No thread may be in the
 * first. Fails if there are none, or one cannot be changed. */
bool redirect_calls(struct definition caller, const void *callee, void *hook);

/* Takes a function out of its module's exports, and leaves weak references to it NULL. */
void redirect_withdraw(struct definition definition);

/* Swaps hooks and originals, so that applying the list undoes it. */
void redirections_reverse(struct redirections *list);

#endif

/* The processes that --pid and --process pick from a recording. */
#ifndef CLI_OPTIONS_PROCESS_CHOICE_H
#define CLI_OPTIONS_PROCESS_CHOICE_H

#include "base/error.h"
#include "profile/profile.h"

/* Each is NULL-terminated, or NULL. */
struct process_choice {
    char **pids, **names;
};

/* Sets `chosen` to flags by process id, for g_free(), or to NULL if the choice is empty. A pid or a
 * name that picks nothing is an error, which lists what there is. */
bool process_choice_apply(const struct process_choice *choice, const struct profile *profile,
                          bool **chosen, struct error *error);

#endif

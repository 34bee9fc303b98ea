/* Keeps the recorder's two variables in the environment of every program that is started.
 *
 * After environment_init() it changes nothing in the process, so a vfork child may call it.
 */
#ifndef RECORDER_ENVIRONMENT_H
#define RECORDER_ENVIRONMENT_H

#include "recorder/text.h"

/* Returns the absolute path of the recording that the environment asks for, or NULL. */
const char *environment_init(char **environment);

/* The same for a recording that is asked for otherwise. */
const char *environment_set_output(const char *output);

/* Whether a program given this environment would record elsewhere, as under a second `run`. */
bool environment_is_foreign(char *const *environment);

/* Whether the loader could still open the recorder, after any chroot or change of user. */
bool environment_can_preload(void);

/* Returns the bytes that environment_rewrite() needs, or zero if there is nothing to change. */
size_t environment_rewrite_size(char *const *environment, bool recorded);

/* Puts the recorder first in LD_PRELOAD, or takes it out. */
char **environment_rewrite(char *const *environment, bool recorded, void *memory, size_t size);

/* The same for a shell command, which gets the process's own environment: adds the commands that
 * set the variables. Their size is at most four times environment_rewrite_size(). */
void environment_add_exports(char *const *environment, struct text *command);

#endif

/* Keeps the recorder's two variables in the environment of every program that is started.
 *
 * After environment_init() it changes nothing in the process, so a vfork child may call it.
 */
#ifndef RECORDER_LIFECYCLE_ENVIRONMENT_H
#define RECORDER_LIFECYCLE_ENVIRONMENT_H

#include "recorder/support/text.h"

/* The value after `prefix` (NAME=) in the last such entry, as the loader takes it, or NULL. */
const char *environment_find(char *const *environment, const char *prefix);

/* Returns the absolute path of the recording that the environment asks for, or NULL. */
const char *environment_init(char **environment);

/* The same for a recording that is asked for otherwise. */
const char *environment_set_output(const char *output);

/* From now on, GLib's switch for leak checkers is put back along with the recorder. */
void environment_keep_glib_setting(void);

/* Whether a program given this environment would record elsewhere, as under a second `run`. */
bool environment_is_foreign(char *const *environment);

/* Whether the recorder and its ledger could still be opened, after a chroot or change of user. */
bool environment_can_preload(void);

/* Returns the bytes that environment_rewrite() needs, or zero if there is nothing to change. */
size_t environment_rewrite_size(char *const *environment, bool recorded);

/* Puts the recorder first in LD_PRELOAD, or takes it out. */
char **environment_rewrite(char *const *environment, bool recorded, void *memory, size_t size);

/* The same for a shell command, which gets the process's own environment: writes one that sets
 * the variables and has a new shell run the original. It needs at most four times the original's
 * length and environment_rewrite_size() together. */
void environment_wrap_command(char *const *environment, const char *original, struct text *command);

#endif

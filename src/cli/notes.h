/* What a command says on standard error, beside its output. */
#ifndef CLI_NOTES_H
#define CLI_NOTES_H

#include "profile/profile.h"

/* For output that has no room for them: prints each distinct note after the name of `command`. */
void notes_print(const struct profile *profile, const char *command);

/* Prints one terminal-safe line after heapledger's name. */
G_GNUC_PRINTF(1, 2) void notes_tell(const char *format, ...);

/* Names the folders that killed runs in the current directory have left in the spool. */
void notes_tell_abandoned(void);

#endif

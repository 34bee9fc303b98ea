/* For commands whose output has no room for a recording's notes. */
#ifndef CLI_NOTES_H
#define CLI_NOTES_H

#include "profile/profile.h"

/* Prints each distinct note on standard error, after the name of `command`. */
void notes_print(const struct profile *profile, const char *command);

#endif

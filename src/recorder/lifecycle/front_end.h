/* For a library that is made of the recorder's objects and writes a log instead of a ledger. */
#ifndef RECORDER_LIFECYCLE_FRONT_END_H
#define RECORDER_LIFECYCLE_FRONT_END_H

#include "recorder/support/compiler.h"

/* Such a library defines this. It is called once, where a recording would start, which may be
 * before libc has set `environ`. The environment is NULL if the program is privileged. */
__attribute__((weak)) INTERNAL void front_end_start(char **environment, char **arguments);

#endif

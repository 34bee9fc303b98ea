/* The recorder's own versions of what it imports, since a static link may lack any of that. */
#ifndef RECORDER_STATIC_STAND_INS_H
#define RECORDER_STATIC_STAND_INS_H

#include "recorder/support/compiler.h"

/* NULL if there is none. It needs no import itself. */
INTERNAL const void *stand_ins_find(const char *name);

/* Adds them to the module that plays libc, with those that only the program's libc would have. */
void stand_ins_export(void);

#endif

/* LeakSanitizer's interface, by which a program says what is no leak. */
#ifndef RECORDER_HOOKS_LSAN_H
#define RECORDER_HOOKS_LSAN_H

#include "ledger/hold_layout.h"
#include "recorder/support/compiler.h"

/* A forked child inherits them. */
extern INTERNAL struct held_annotations lsan_annotations;

#endif

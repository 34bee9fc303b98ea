/* Sets the recorder up, at the first hooked call or in its constructor, whichever comes first. */
#ifndef RECORDER_LIFECYCLE_STARTUP_H
#define RECORDER_LIFECYCLE_STARTUP_H

#include "ledger/layout.h"
#include "recorder/support/compiler.h"

/* Call it any number of times. Returns the ledger, or NULL if nothing is being recorded. */
COLD struct ledger_header *startup(void);

#endif

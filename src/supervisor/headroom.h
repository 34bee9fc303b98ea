/* Suits this process's own heap to its limits, and to the work of sealing. */
#ifndef SUPERVISOR_HEADROOM_H
#define SUPERVISOR_HEADROOM_H

#include <stdbool.h>

/* Call it before any thread starts. Returns whether address space is limited. */
bool headroom_init(void);

/* Spares sealing most of its page faults. From here on, freed memory is kept for reuse. */
void headroom_reserve(int ledger_fd);

#endif

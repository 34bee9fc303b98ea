/* Readies this process's heap for sealing, most of whose time would otherwise go on page faults. */
#ifndef SUPERVISOR_HEADROOM_H
#define SUPERVISOR_HEADROOM_H

/* Sized by the ledger. From here on, freed memory is kept for reuse. */
void headroom_reserve(int ledger_fd);

#endif

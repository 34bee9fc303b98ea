/* Hears an exiting process ask to be measured, and lets it go on. See ledger_last_call.
 *
 * A thread waits for the bell and wakes the supervisor with SIGCHLD, which must be blocked. If
 * that cannot be set up, nobody rings.
 */
#ifndef SUPERVISOR_RESIDENT_EXIT_HANDSHAKE_H
#define SUPERVISOR_RESIDENT_EXIT_HANDSHAKE_H

#include "ledger/layout.h"

struct doorbell {
    int ledger_fd;                /* Borrowed. */
    struct ledger_header *header; /* Only the kernel touches it, so truncation raises no SIGBUS. */
};

void doorbell_open(struct doorbell *bell, int ledger_fd);
void doorbell_close(struct doorbell *bell);

/* The pid that is waiting, or zero. */
uint32_t doorbell_caller(const struct doorbell *bell);
void doorbell_answer(const struct doorbell *bell);

#endif

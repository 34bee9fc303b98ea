/* Hears an exiting process ask to be measured, and lets it go on. See ledger_exit_handshake.
 *
 * A thread waits for a call and wakes the supervisor with SIGCHLD, which must be blocked. If
 * that cannot be set up, no process asks.
 */
#ifndef SUPERVISOR_RESIDENT_EXIT_HANDSHAKE_H
#define SUPERVISOR_RESIDENT_EXIT_HANDSHAKE_H

#include "ledger/layout.h"

struct exit_handshake {
    int ledger_fd;                /* Borrowed. */
    struct ledger_header *header; /* Only the kernel touches it, so truncation raises no SIGBUS. */
};

void exit_handshake_open(struct exit_handshake *handshake, int ledger_fd);
void exit_handshake_close(struct exit_handshake *handshake);

/* The pid that is waiting, or zero. */
uint32_t exit_handshake_caller(const struct exit_handshake *handshake);
void exit_handshake_answer(const struct exit_handshake *handshake);

#endif

/* Tells that the run is over while the kernel still frees the last process's memory, so that
 * sealing need not wait for that. The accounts are final by then. */
#ifndef SUPERVISOR_RUN_EARLY_SEAL_H
#define SUPERVISOR_RUN_EARLY_SEAL_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
struct early_seal {
    uint32_t pid;
    uint64_t look_until_ns;
};

/* For a child that has said that it is exiting. */
void early_seal_expect(struct early_seal *start, uint32_t pid, uint64_t now_ns);

/* How long the caller may sleep before it calls the next function again. */
uint64_t early_seal_patience_ns(const struct early_seal *start, uint64_t now_ns);

/* Whether the child has no memory left, its wait status is certain, and the caller has no other
 * descendant. The caller must adopt orphans, and must still wait for the child. */
bool early_seal_is_due(struct early_seal *start, uint64_t now_ns, int *wait_status);

#endif

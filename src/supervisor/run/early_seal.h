/* Tells that the run is over while the kernel still frees the last process's memory, so that
 * sealing need not wait for that. The accounts are final by then. */
#ifndef SUPERVISOR_RUN_EARLY_SEAL_H
#define SUPERVISOR_RUN_EARLY_SEAL_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
struct head_start {
    uint32_t pid;
    uint64_t look_until_ns;
};

/* For a child that has said that it is exiting. */
void head_start_expect(struct head_start *start, uint32_t pid, uint64_t now_ns);

/* How long the caller may sleep before it calls the next function again. */
uint64_t head_start_patience_ns(const struct head_start *start, uint64_t now_ns);

/* Whether the child has no memory left, its wait status is certain, and the caller has no other
 * descendant. The caller must adopt orphans, and must still wait for the child. */
bool head_start_is_due(struct head_start *start, uint64_t now_ns, int *wait_status);

#endif

/* Asks the tool for something through words in the ledger, and never waits for one that has died.
 */
#ifndef RECORDER_SUPPORT_REQUEST_H
#define RECORDER_SUPPORT_REQUEST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Waits while `*word` is `value`. Fails if the tool's heartbeat stops first, or once `*gives_up` is
 * set. That may be NULL. */
bool request_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *heartbeat,
                  const atomic_bool *gives_up);

/* Puts an offset in `slot` once that is zero, and wakes the tool. Fails as request_wait() does. */
bool request_submit(_Atomic uint64_t *slot, uint64_t offset, _Atomic uint32_t *wakeups,
                    const _Atomic uint32_t *heartbeat, const atomic_bool *gives_up);

#endif

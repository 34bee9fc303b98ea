/* Reads, writes and waits on the words of a ledger that a scanner shares with the recorder.
 *
 * Only the kernel touches the mapping, so a ledger that the program has cut short raises no SIGBUS.
 */
#ifndef SCAN_HOLD_SHARED_WORDS_H
#define SCAN_HOLD_SHARED_WORDS_H

#include "ledger/layout.h"

#include <stdbool.h>
#include <stddef.h>

/* The offset of a member of the header's queue, or of the hold of the image at `image`. */
#define QUEUE_WORD(member) offsetof(struct ledger_header, queue.member)
#define HOLD_WORD(image, member) ((image) + offsetof(struct ledger_image, hold.member))

uint32_t shared_word(int ledger_fd, uint64_t offset);
uint64_t shared_long_word(int ledger_fd, uint64_t offset);

/* The write is visible before any later read is made. */
bool shared_write(int ledger_fd, uint64_t offset, const void *value, size_t size);

static inline bool shared_store(int ledger_fd, uint64_t offset, uint32_t value)
{
    return shared_write(ledger_fd, offset, &value, sizeof value);
}

/* Both wake whoever waits on the word. */
void shared_set(int ledger_fd, uint64_t offset, uint32_t value);
void shared_advance(int ledger_fd, uint64_t offset);

void shared_wake(int ledger_fd, uint64_t offset);

/* Sleeps while the word is `value`, for at most `timeout_ns`. It may return early. */
void shared_wait(int ledger_fd, uint64_t offset, uint32_t value, uint64_t timeout_ns);

#endif

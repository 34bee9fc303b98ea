/* Waits for the tool's leak scanner, but never for one that has died. */
#ifndef RECORDER_SCAN_SCANNER_H
#define RECORDER_SCAN_SCANNER_H

#include "recorder/accounting/image.h"

bool scanner_is_there(const struct ledger_header *header);

/* Waits while `*word` is `value`. Fails if the scanner's pulse stops first, or once `*gives_up` is
 * set. That may be NULL. */
bool scanner_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *pulse,
                  const atomic_bool *gives_up);

/* Asks for an image to be served. Fails as scanner_wait() does. */
bool scanner_join_queue(struct hold_queue *queue, uint64_t image, const atomic_bool *gives_up);

/* Has the scanner open a new image's memory, before the program can shut others out of it. */
void scanner_announce(struct ledger_header *header, const struct image *image);

#endif

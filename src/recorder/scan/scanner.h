/* Waits for the tool's leak scanner, but never for one that has died. */
#ifndef RECORDER_SCAN_SCANNER_H
#define RECORDER_SCAN_SCANNER_H

#include "recorder/accounting/image.h"
#include "recorder/support/request.h"

bool scanner_is_there(const struct ledger_header *header);

/* Asks for an image to be served. Fails as request_wait() does. */
bool scanner_join_queue(struct hold_queue *queue, uint64_t image, const atomic_bool *gives_up);

/* Has the scanner open a new image's memory, before the program can shut others out of it. */
void scanner_announce(struct ledger_header *header, const struct image *image);

#endif

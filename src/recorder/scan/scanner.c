#include "recorder/scan/scanner.h"

bool scanner_join_queue(struct hold_queue *queue, uint64_t image, const atomic_bool *gives_up)
{
    return request_submit(&queue->image, image, &queue->bell, &queue->pulse, gives_up);
}

bool scanner_is_there(const struct ledger_header *header)
{
    return header->options & LEDGER_OPTION_LEAKS &&
           header->queue.dead_pulse != header->queue.pulse + 1;
}

void scanner_announce(struct ledger_header *header, const struct image *image)
{
    struct hold_queue *queue = &header->queue;
    if (scanner_is_there(header) &&
        (!scanner_join_queue(queue, image->offset | HOLD_ONLY_OPEN, NULL) ||
         !request_wait(&image->shared->hold.served, 0, &queue->pulse, NULL)))
        queue->dead_pulse = queue->pulse + 1;
}

#include "recorder/scan/scanner.h"

bool scanner_join_queue(struct hold_queue *queue, uint64_t image, const atomic_bool *gives_up)
{
    return request_submit(&queue->image, image, &queue->wakeups, &queue->heartbeat, gives_up);
}

bool scanner_is_there(const struct ledger_header *header)
{
    return header->options & LEDGER_OPTION_LEAKS &&
           header->queue.dead_heartbeat != header->queue.heartbeat + 1;
}

void scanner_announce(struct ledger_header *header, const struct image *image)
{
    struct hold_queue *queue = &header->queue;
    if (scanner_is_there(header) &&
        (!scanner_join_queue(queue, image->offset | HOLD_ONLY_OPEN, NULL) ||
         !request_wait(&image->shared->hold.served, 0, &queue->heartbeat, NULL)))
        queue->dead_heartbeat = queue->heartbeat + 1;
}

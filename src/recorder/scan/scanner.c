#include "recorder/scan/scanner.h"

#include "recorder/support/os.h"

#include <errno.h>
#include <linux/futex.h>

bool scanner_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *pulse,
                  const atomic_bool *gives_up)
{
    /* Counting naps and not time, a stop of the whole process group costs only one. */
    struct timespec nap = {.tv_nsec = HOLD_PULSE_MS * 1000L * 1000};
    uint32_t seen = *pulse;
    for (int missed = 0; *word == value;) {
        long result = os_call(futex, word, FUTEX_WAIT, value, &nap);
        missed = *pulse == seen ? missed + (result != 0 && result != -EINTR) : 0;
        seen = *pulse;
        if (missed == HOLD_MISSED_PULSES || (gives_up && *gives_up))
            return false;
    }
    return true;
}

bool scanner_join_queue(struct hold_queue *queue, uint64_t image, const atomic_bool *gives_up)
{
    for (uint64_t ahead = 0; !atomic_compare_exchange_strong(&queue->image, &ahead, image);
         ahead = 0)
        /* Both CPUs are little-endian, so this is the offset's low half. */
        if (!scanner_wait((const _Atomic uint32_t *)&queue->image, (uint32_t)ahead, &queue->pulse,
                          gives_up))
            return false;
    queue->bell++;
    os_call(futex, &queue->bell, FUTEX_WAKE, 1);
    return true;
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
         !scanner_wait(&image->shared->hold.served, 0, &queue->pulse, NULL)))
        queue->dead_pulse = queue->pulse + 1;
}

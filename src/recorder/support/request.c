#include "recorder/support/request.h"

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <linux/futex.h>

bool request_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *heartbeat,
                  const atomic_bool *gives_up)
{
    /* Counting naps and not time, a stop of the whole process group costs only one. */
    struct timespec nap = {.tv_nsec = HOLD_HEARTBEAT_MS * 1000L * 1000};
    uint32_t seen = *heartbeat;
    for (int missed = 0; *word == value;) {
        long result = os_call(futex, word, FUTEX_WAIT, value, &nap);
        missed = *heartbeat == seen ? missed + (result != 0 && result != -EINTR) : 0;
        seen = *heartbeat;
        if (missed == HOLD_MISSED_HEARTBEATS || (gives_up && *gives_up))
            return false;
    }
    return true;
}

bool request_submit(_Atomic uint64_t *slot, uint64_t offset, _Atomic uint32_t *wakeups,
                    const _Atomic uint32_t *heartbeat, const atomic_bool *gives_up)
{
    for (uint64_t ahead = 0; !atomic_compare_exchange_strong(slot, &ahead, offset); ahead = 0)
        /* Both CPUs are little-endian, so this is the offset's low half. */
        if (!request_wait((const _Atomic uint32_t *)slot, (uint32_t)ahead, heartbeat, gives_up))
            return false;
    ++*wakeups;
    os_call(futex, wakeups, FUTEX_WAKE, 1);
    return true;
}

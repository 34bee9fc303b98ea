/* Lets the supervisor measure resident memory as a process exits, which no tick could time.
 *
 * It needs only futex, which every sandbox allows, and never waits long. See ledger_exit_handshake.
 */
#include "recorder/lifecycle/process.h"
#include "recorder/support/os.h"

#include <linux/futex.h>

enum {
    SMALLEST_NOTABLE_PEAK = 4 << 20,
    TIMEOUT_NS = 250 * 1000 * 1000,
    LONGEST_TIMEOUT_NS = 2000 * 1000 * 1000,
    HEAP_BYTES_PER_NS = 2,                 /* For the census of pages, which reads the shadow. */
    TIMEOUT_UNHEARD_NS = 20 * 1000 * 1000, /* The listener is busy, or dead. */
};

/* Reports show the largest process, so the many small ones of a build need not wait. */
static bool is_notable(struct ledger_header *header, const struct process *process)
{
    const struct ledger_image *image = process->image.shared;
    uint64_t peak = image->peak[LEDGER_HEAP] + image->peak[LEDGER_MAPPED];
    if (peak < SMALLEST_NOTABLE_PEAK || peak <= header->handshake.largest_peak)
        return process->pid == header->first_pid;
    header->handshake.largest_peak = peak;
    return true;
}

__attribute__((destructor)) static void make_exit_handshake(void)
{
    struct ledger_header *header = active_ledger;
    const struct process *process = process_current();
    if (!header || !process || !header->handshake.listening || !is_notable(header, process))
        return;
    struct ledger_exit_handshake *call = &header->handshake;
    uint32_t nobody = 0, pid = process->pid;
    if (!atomic_compare_exchange_strong(&call->caller, &nobody, pid))
        return;
    bool heard = os_call(futex, &call->listening, FUTEX_WAKE, 1) > 0;
    uint64_t ns = TIMEOUT_NS + process->image.shared->peak[LEDGER_HEAP] / HEAP_BYTES_PER_NS;
    ns = !heard ? TIMEOUT_UNHEARD_NS : ns < LONGEST_TIMEOUT_NS ? ns : LONGEST_TIMEOUT_NS;
    struct timespec timeout = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    os_call(futex, &call->caller, FUTEX_WAIT, pid, &timeout);
    atomic_compare_exchange_strong(&call->caller, &pid, 0);
}

/* Keeps threads still for a leak scan; ledger/hold_layout.h says how.
 *
 * The program cannot see the signal, and a system call that it interrupts is made again.
 */
#ifndef RECORDER_HOLD_H
#define RECORDER_HOLD_H

#include "ledger/hold_layout.h"
#include "recorder/tls.h"

struct process;

/* Tells a scanner where things are. `parent` is NULL unless the process was forked. */
void hold_set_up(struct process *process, const struct process *parent);

/* Installs the handler, or puts it back in front of the one that glibc installs with the first
 * thread. */
void hold_claim_signal(void);

/* Fills in all but the stack and the registers, for the calling thread. */
void hold_describe_thread(struct held_thread *thread);

/* Waits while `*word` is `value`. Fails if the scanner's pulse stops first. */
bool hold_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *pulse);

/* Around an exec. The first waits for any scan, and returns what the second takes. */
struct hold *hold_begin_exec(void);
void hold_end_exec(struct hold *hold);

COLD void hold_answer_late(void);

/* Around a realloc, during which a scan could see neither block's pointers. */
static ALWAYS_INLINE void hold_defer(void)
{
    tls.moves++;
    atomic_signal_fence(memory_order_seq_cst);
}

static ALWAYS_INLINE void *hold_allow(void *block)
{
    atomic_signal_fence(memory_order_seq_cst);
    tls.moves--;
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(tls.owes_answer))
        hold_answer_late();
    return block;
}

#endif

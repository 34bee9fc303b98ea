/* Keeps threads still for a leak scan; ledger/hold_layout.h says how.
 *
 * The program cannot see the signal, and a system call that it interrupts is made again.
 */
#ifndef RECORDER_SCAN_HOLD_H
#define RECORDER_SCAN_HOLD_H

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"

#include <ucontext.h>

struct process;

/* Tells a scanner where things are. `parent` is NULL unless the process was forked. */
void hold_set_up(struct process *process, const struct process *parent);

/* Installs the handler, or puts it back in front of the one that glibc installs with the first
 * thread. */
void hold_claim_signal(void);

/* Completes the description of the calling thread, whose stacks and registers are filled in. Its
 * frames go down to `lowest_frame`. */
void hold_describe_thread(struct held_thread *thread, uintptr_t lowest_frame);

/* Whether a handler has interrupted a system call. */
bool hold_was_asleep(const ucontext_t *context);

/* The whole description, from the context that a handler was given. */
void hold_describe_interrupted(struct held_thread *thread, const ucontext_t *context, bool slept,
                               uintptr_t lowest_frame);

/* Waits while `*word` is `value`. Fails if the scanner's pulse stops first, or once `*gives_up` is
 * set. That may be NULL. */
bool hold_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *pulse,
               const atomic_bool *gives_up);

/* Around an exec. The first waits for any scan, and returns what the second takes. */
struct hold *hold_begin_exec(void);
void hold_end_exec(struct hold *hold);

/* The disposition that hold_claim_signal() gives its own handler. */
struct os_action hold_action(os_handler *handler, uint64_t mask);

/* In a handler: whether a scan would find this thread in the middle of a change. The signal is then
 * raised again when that is over. */
bool hold_put_off(int signal);
COLD void hold_raise_again(void);

static ALWAYS_INLINE void hold_catch_up(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(tls.put_off))
        hold_raise_again();
}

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
    hold_catch_up();
    return block;
}

#endif

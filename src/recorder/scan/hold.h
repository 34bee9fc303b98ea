/* Keeps threads still for a leak scan; ledger/hold_layout.h says how.
 *
 * The program cannot see the signal, and a system call that it interrupts is made again.
 */
#ifndef RECORDER_SCAN_HOLD_H
#define RECORDER_SCAN_HOLD_H

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

#include <link.h>
#include <ucontext.h>

/* Learns how libc lays out its threads, and tells it of the signal. Call it before the rest. */
struct held_thread_list hold_measure_threads(const struct link_map *libc);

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

/* Around an exec. The first waits for any scan, and returns what the second takes. */
struct hold *hold_begin_exec(void);
void hold_end_exec(struct hold *hold);

/* The disposition that hold_claim_signal() gives its own handler. */
struct os_action hold_action(os_handler *handler, uint64_t mask);

#endif

/* A thread's own state: its caches, and the accounts that only it writes.
 *
 * A new thread takes over a finished one's. A call that finds its thread's state gone (after the
 * TLS destructors) or in use (in a signal handler) borrows one until it returns.
 */
#ifndef RECORDER_LIFECYCLE_THREAD_H
#define RECORDER_LIFECYCLE_THREAD_H

#include "recorder/lifecycle/process.h"
#include "recorder/python/caches.h"
#include "recorder/support/tls.h"
#include "recorder/unwind/cut_stack.h"
#include "recorder/unwind/memo.h"
#include "recorder/unwind/unwinder.h"

struct thread {
    uint64_t generation; /* Of the fork page, when the rest was last brought up to date. */
    struct process *process;
    struct ledger_image *image; /* The process's, one load nearer. */
    struct peak_share share;
    struct ledger_account **accounts; /* By the site's id in the ledger. */
    size_t account_capacity;
    bool borrowed;
    struct picker picker;
    struct memo memo;

    uint16_t name;
    _Atomic uint32_t tid; /* Zero while idle. */
    const volatile struct tls *tls;
    uint32_t unloads, renames;
    struct thread *next, *next_idle;
    struct ledger_account *unattributed; /* Made early, for when the ledger cannot grow. */
    struct unwinder unwinder;
    struct python_caches *python; /* NULL until it has run Python. */

    struct map bars;               /* Those that only it writes, by site, kind and class. */
    struct followed_block in_hand; /* On its way into or out of the process's table. */
    const void *resized;           /* That block's address, while realloc has it. */
    uint64_t first_blocks;         /* Followed as the first of an account. */
    struct cut_stack cut;          /* Last, so that its pages are seldom touched. */
};

/* Call muted, whenever recording starts. */
void thread_set_up(void);

/* Call when libpthread may have been loaded. Before glibc 2.34 a program can start without it, and
 * the recorder must not bring it in. No module may be unloaded meanwhile. */
void thread_find_keys(void);

/* Frees the tables of a stopped process's threads. Fails, freeing none, while any is at work. */
bool thread_free_all(struct process *process);

/* After that, frees the states that their threads have let go. Returns whether none is left. */
bool thread_destroy_left(struct process *process);

COLD struct thread *thread_enter_slowly(void);
COLD void thread_give_back(struct thread *thread);

/* Returns NULL if more than the usual is needed. */
static ALWAYS_INLINE struct thread *thread_try_enter(void)
{
    struct thread *thread = tls.ready;
    if (UNLIKELY(!thread))
        return NULL;
    /* Before the check, so that thread_free_all() cannot miss a thread that has passed it. */
    tls.ready = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    /* Relaxed: the loader's lock orders an unloading before any use of the addresses. */
    if (LIKELY(thread->generation ==
               atomic_load_explicit(&fork_page->generation, memory_order_relaxed)))
        return thread;
    tls.ready = thread;
    return NULL;
}

/* Returns NULL if the call is not to be booked. */
static ALWAYS_INLINE struct thread *thread_enter(void)
{
    struct thread *thread = thread_try_enter();
    return LIKELY(thread) ? thread : thread_enter_slowly();
}

/* After thread_try_enter(), which never borrows. */
static ALWAYS_INLINE void thread_leave_own(struct thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    tls.ready = thread;
}

static inline void thread_leave(struct thread *thread)
{
    if (UNLIKELY(thread->borrowed))
        thread_give_back(thread);
    else
        thread_leave_own(thread);
}

#endif

#include "recorder/support/lock.h"

#include "recorder/support/deferral.h"
#include "recorder/support/os.h"
#include "recorder/support/spare_stack.h"
#include "recorder/support/tls.h"

#include <linux/futex.h>

enum { FREE, HELD, CONTENDED };
enum { SPINS = 100, NAP_NS = 100 * 1000 * 1000, TIMEOUT_NAPS = 50 };

/* The acquires pair with the release in lock_release(). Turns are relaxed: they order nothing. */
static bool try_acquire(struct lock *lock)
{
    uint32_t expected = FREE;
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

static void take_nap(void *lock)
{
    struct timespec nap = {.tv_nsec = NAP_NS};
    os_call(futex, &((struct lock *)lock)->state, FUTEX_WAIT_PRIVATE, CONTENDED, &nap);
}

static COLD bool wait_for(struct lock *lock)
{
    for (int spin = 0; spin < SPINS; spin++) {
        arch_pause();
        if (atomic_load_explicit(&lock->state, memory_order_relaxed) == FREE && try_acquire(lock))
            return true;
    }
    /* The timeout counts naps and not time, so that stopping the whole process costs only one. */
    uint32_t watched_turn = 0;
    uint64_t nap_start_ns = os_now_ns(CLOCK_MONOTONIC);
    int naps = 0;
    while (atomic_exchange_explicit(&lock->state, CONTENDED, memory_order_acquire) != FREE) {
        uint32_t turn = atomic_load_explicit(&lock->turns, memory_order_relaxed) + 1;
        if (turn != watched_turn) {
            watched_turn = turn;
            naps = 0;
        }
        if (naps == TIMEOUT_NAPS)
            atomic_store_explicit(&lock->stuck_turn, turn, memory_order_relaxed);
        if (atomic_load_explicit(&lock->stuck_turn, memory_order_relaxed) == turn)
            return false;
        spare_stack_call_outside(take_nap, lock);
        uint64_t now_ns = os_now_ns(CLOCK_MONOTONIC);
        if (now_ns - nap_start_ns >= NAP_NS || now_ns == 0) {
            nap_start_ns = now_ns;
            naps++;
        }
    }
    return true;
}

bool lock_acquire(struct lock *lock)
{
    if (tls.holds_lock)
        return false;
    tls.holds_lock = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (try_acquire(lock) || wait_for(lock))
        return true;
    tls.holds_lock = false;
    deferral_catch_up();
    return false;
}

void lock_release(struct lock *lock)
{
    uint32_t turns = atomic_load_explicit(&lock->turns, memory_order_relaxed);
    atomic_store_explicit(&lock->turns, turns + 1, memory_order_relaxed);
    if (atomic_exchange_explicit(&lock->state, FREE, memory_order_release) == CONTENDED)
        os_call(futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
    atomic_signal_fence(memory_order_seq_cst);
    tls.holds_lock = false;
    deferral_catch_up();
}

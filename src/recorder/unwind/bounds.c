#include "recorder/unwind/bounds.h"

#include "recorder/libc/libc.h"
#include "recorder/scan/signal_stack.h"
#include "recorder/support/os.h"

#include <pthread.h>

enum { LONGEST_PROBE = 64 << 20, LARGEST_GUESSED_FRAME = 64 << 10 };

static uintptr_t first_thread;

static bool is_thread_group_leader(void)
{
    return os_call(gettid) == os_call(getpid);
}

void bounds_note_first_thread(void)
{
    if (is_thread_group_leader())
        first_thread = pthread_self();
}

void bounds_init(struct bounds *bounds)
{
    /* glibc puts any other thread's descriptor at the top of its stack. */
    uintptr_t top = pthread_self();
    if (first_thread ? top == first_thread : is_thread_group_leader())
        top = (uintptr_t)libc_initial_stack();
    else if (libc_in_use()->own_stack().end)
        top = libc_in_use()->own_stack().end;
    top &= -sizeof top;
    *bounds = (struct bounds){.own = {top, top}};
}

static void extend_own_stack(struct bounds *bounds, uintptr_t sp)
{
    if (sp <= bounds->floor || bounds->own.start - sp > LONGEST_PROBE)
        return;
    /* Upwards, because a probe below the main thread's stack would grow it. */
    uintptr_t lowest = sp & -(uintptr_t)OS_SMALLEST_PAGE;
    for (uintptr_t page = lowest; page < bounds->own.start; page += OS_SMALLEST_PAGE) {
        if (!os_readable(page)) {
            bounds->floor = page;
            return;
        }
    }
    bounds->own.start = lowest;
}

void bounds_enter_stack(struct bounds *bounds, uintptr_t sp)
{
    extend_own_stack(bounds, sp);
    if (!range_holds(bounds->own, sp))
        signal_stack_lend();
}

bool bounds_probe(struct bounds *bounds, uintptr_t address)
{
    uintptr_t page = address & -(uintptr_t)OS_SMALLEST_PAGE;
    if (!page || (page != bounds->probed_page && !os_readable(page)))
        return false;
    /* One frame's words may lie on both sides of a page's edge. */
    uintptr_t latest = bounds->probed_page ? bounds->probed_page : bounds->sp;
    bounds->left_stack |= range_holds(bounds->own, bounds->sp) ||
                          page + OS_SMALLEST_PAGE - latest > LARGEST_GUESSED_FRAME;
    bounds->probed_page = page;
    return true;
}

bool bounds_admit_frame_pointer(const struct bounds *bounds, uintptr_t sp, uintptr_t fp)
{
    if (fp < sp || fp % sizeof fp)
        return false;
    return range_holds(bounds->own, sp) ? fp < bounds->own.end - sizeof fp
                                        : fp - sp < LARGEST_GUESSED_FRAME;
}

/* Says which stack words a thread may read, since CFI can be wrong and a frame pointer anything.
 *
 * The thread's own stack is probed once, as it deepens. Any other (a coroutine's, a signal
 * handler's) may be unmapped later, so it is probed on each unwind.
 */
#ifndef RECORDER_UNWIND_BOUNDS_H
#define RECORDER_UNWIND_BOUNDS_H

#include "recorder/loader/loaded.h"
#include "recorder/support/compiler.h"

struct bounds {
    struct range own;
    uintptr_t floor;       /* The own stack does not reach down to here. */
    uintptr_t probed_page; /* Of another stack, for this unwind only. */
    uintptr_t sp;          /* Where this unwind started. */
    /* It has read memory that is not the stack it started on, and that may go while its frames
     * stay. No such word may be a witness. */
    bool left_stack;
};

/* Call once, early, so that the first thread is known even after fork. */
void bounds_note_first_thread(void);

/* For the calling thread. */
void bounds_init(struct bounds *bounds);

void bounds_enter_stack(struct bounds *bounds, uintptr_t sp);
bool bounds_probe(struct bounds *bounds, uintptr_t address);

/* Starts an unwind, or goes on with it on another stack. */
static inline void bounds_start(struct bounds *bounds, uintptr_t sp)
{
    bounds->probed_page = 0;
    bounds->sp = sp;
    bounds->left_stack = false;
    if (UNLIKELY(!range_holds(bounds->own, sp)))
        bounds_enter_stack(bounds, sp);
}

static inline bool bounds_allow(struct bounds *bounds, const uintptr_t *word)
{
    uintptr_t address = (uintptr_t)word;
    return address % sizeof *word == 0 &&
           (LIKELY(range_holds(bounds->own, address)) || bounds_probe(bounds, address));
}

/* Every word from `sp` to below the result may be read. */
static inline uintptr_t bounds_ceiling(const struct bounds *bounds, uintptr_t sp)
{
    return sp % sizeof sp == 0 && range_holds(bounds->own, sp) ? bounds->own.end : 0;
}

/* Whether `fp` could be the frame pointer of the frame at `sp`. It reads nothing. */
bool bounds_admit_frame_pointer(const struct bounds *bounds, uintptr_t sp, uintptr_t fp);

#endif

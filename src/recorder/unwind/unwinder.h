/* Unwinds the calling thread's stack into its trail. It never writes to the stack.
 *
 * Each thread has its own unwinder. Both ways fail only for lack of memory.
 */
#ifndef RECORDER_UNWIND_UNWINDER_H
#define RECORDER_UNWIND_UNWINDER_H

#include "recorder/unwind/bounds.h"
#include "recorder/unwind/cfi_step.h"
#include "recorder/unwind/rule_cache.h"
#include "recorder/unwind/trail.h"

struct unwinder {
    struct trail trail;
    struct bounds bounds;
    struct rule_cache rules;
    /* unwind_generally()'s, which would take much of a small stack. */
    struct cfi_registers start;
    bool has_succeeded;
};

/* Follows cached rules from `start` until it meets the trail. */
bool unwind(struct unwinder *unwinder, const struct position *start);

/* Tracks every callee-saved register from here on, for the frames that no rule can describe. */
bool unwind_generally(struct unwinder *unwinder);

/* For both ways: ends a stack that has reached LEDGER_MAX_DEPTH. */
bool unwind_cut(struct unwinder *unwinder);

/* For both ways: steps over a frame without CFI, or returns false. */
bool unwind_guess(struct unwinder *unwinder, struct step *step, struct position *caller);

#endif

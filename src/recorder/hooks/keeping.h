/* The hook for a function whose callers may know more of it than the calling convention says.
 *
 * A compiler that sees a function's body may keep values across a call in any register that the
 * body leaves alone, and need not align the stack. A function that the user names may have any
 * arguments and result. So this hook saves every register on the way in and on the way out, and
 * the function gets a copy of the arguments on the stack. Exceptions and longjmp pass through.
 */
#ifndef RECORDER_HOOKS_KEEPING_H
#define RECORDER_HOOKS_KEEPING_H

#include "recorder/hooks/entries.h"
#include "recorder/patch/patch.h"

struct kept_entry {
    struct entry entry;
    void *original;                         /* The caller sets it from the patch. */
    const struct plan_pool_call *pool_call; /* NULL for the heap. */
    const char *pool_name;
};

/* Makes the patch lead to this hook, or to none if the row is unsound. The plain entry has been
 * filled in, and the plan must last. */
void keeping_describe(struct patch *patch, struct kept_entry *entry,
                      const struct plan_allocator *allocator, const struct plan_entry *row);

#endif

/* Calls that move a thread to another stack, which a leak scan must know of. */
#include "recorder/hooks/next.h"
#include "recorder/scan/signal_stack.h"
#include "recorder/support/tls.h"

EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    int result = NEXT(sigaltstack)(wanted, old);
    if (result == 0)
        signal_stack_note_call(wanted, old);
    return result;
}

/* Only makecontext() needs these bounds, so they are trusted only if they hold the thread's sp. */
static void note_switch(const ucontext_t *context)
{
    tls.coroutine_stack = context->uc_stack.ss_sp;
    tls.coroutine_stack_size = context->uc_stack.ss_size;
    signal_stack_lend();
}

EXPORT int swapcontext(ucontext_t *saved, const ucontext_t *context)
{
    note_switch(context);
    return NEXT(swapcontext)(saved, context);
}

EXPORT int setcontext(const ucontext_t *context)
{
    note_switch(context);
    return NEXT(setcontext)(context);
}

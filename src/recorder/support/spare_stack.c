#include "recorder/support/spare_stack.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"
#include "stack_switch.h"

#include <signal.h>
#include <stdatomic.h>

/* The recorder needs a page. The rest is for the handlers of signals that cannot wait. */
enum { SPARE_SIZE = 64 << 10, MOST_IDLE = 16 };

/* From a frame down past its own words and those that the switch saves. */
enum { SWITCH_DEPTH = 192 };

#define RAISED_BY_INSTRUCTIONS                                                                     \
    (OS_SIGNAL_BIT(SIGSEGV) | OS_SIGNAL_BIT(SIGBUS) | OS_SIGNAL_BIT(SIGILL) |                      \
     OS_SIGNAL_BIT(SIGFPE) | OS_SIGNAL_BIT(SIGTRAP) | OS_SIGNAL_BIT(SIGSYS))

struct spare_stack {
    char bytes[SPARE_SIZE - 4 * sizeof(uint64_t)];
    uintptr_t outside; /* Where the program's stack is free. */
    uint64_t mask;     /* The program's. */
    void (*function)(void *);
    void *argument;
};

static struct spare_stack *_Atomic idle[MOST_IDLE];

static struct spare_stack *take(void)
{
    for (size_t i = 0; i < MOST_IDLE; i++) {
        struct spare_stack *stack = idle[i] ? atomic_exchange(&idle[i], NULL) : NULL;
        if (stack)
            return stack;
    }
    return memory_create(sizeof(struct spare_stack));
}

static void give_back(struct spare_stack *stack)
{
    for (size_t i = 0; i < MOST_IDLE; i++) {
        struct spare_stack *none = NULL;
        if (atomic_compare_exchange_strong(&idle[i], &none, stack))
            return;
    }
    memory_destroy(stack, sizeof *stack);
}

/* By address, since a handler may have jumped out and left the pointer behind. */
static ALWAYS_INLINE bool is_on(const struct spare_stack *stack)
{
    return stack && (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < sizeof *stack;
}

/* A signal that an instruction raises, as a seccomp filter's, kills if it is blocked. */
static void hold_signals(uint64_t *before)
{
    static const uint64_t held = ~RAISED_BY_INSTRUCTIONS;
    os_call(rt_sigprocmask, SIG_BLOCK, &held, before, OS_SIGSET_SIZE);
}

void spare_stack_call(void (*function)(void *), void *argument)
{
    struct spare_stack *outer = tls.spare_stack, *stack = is_on(outer) ? NULL : take();
    if (!stack) {
        function(argument);
        return;
    }
    stack->outside = ((uintptr_t)__builtin_frame_address(0) - SWITCH_DEPTH) & -16UL;
    hold_signals(&stack->mask);
    tls.spare_stack = stack;
    arch_call_on_stack(argument, function, (uintptr_t)&stack->outside);
    tls.spare_stack = outer;
    os_call(rt_sigprocmask, SIG_SETMASK, &stack->mask, NULL, OS_SIGSET_SIZE);
    give_back(stack);
}

static void call_with_signals(void *left)
{
    const struct spare_stack *stack = left;
    os_call(rt_sigprocmask, SIG_SETMASK, &stack->mask, NULL, OS_SIGSET_SIZE);
    stack->function(stack->argument);
    hold_signals(NULL);
}

void spare_stack_call_outside(void (*function)(void *), void *argument)
{
    struct spare_stack *stack = tls.spare_stack;
    if (!is_on(stack)) {
        function(argument);
        return;
    }
    stack->function = function;
    stack->argument = argument;
    arch_call_on_stack(stack, call_with_signals, stack->outside);
}

/* What a signal handler can learn and change of the thread that it interrupted: AArch64. */
#ifndef RECORDER_INTERRUPTION_H
#define RECORDER_INTERRUPTION_H

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

#include <signal.h>

enum { ARCH_CALL_SIZE = 4, ARCH_RESTORER_FLAG = 0 };

/* The kernel has its own. */
#define ARCH_RESTORER NULL

static inline struct hold_range arch_thread_storage(uintptr_t self, size_t descriptor, size_t all)
{
    return (struct hold_range){self, self + (all > descriptor ? all : descriptor)};
}

static inline long arch_call_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

#define ARCH_OWN_WAITS(X)

/* Fills in the registers that locate a frame, as CFI numbers them, and returns the pc. */
static inline uintptr_t arch_interrupted_frame(const ucontext_t *context, uintptr_t *registers)
{
    for (size_t i = 0; i < COUNT_OF(context->uc_mcontext.regs); i++)
        registers[i] = context->uc_mcontext.regs[i];
    registers[ARCH_SP] = context->uc_mcontext.sp;
    return context->uc_mcontext.pc;
}

/* The number stays in its register, so calls are never taken for one another. */
static inline bool arch_call_is_shared(const struct hold_call *call)
{
    (void)call;
    return false;
}

/* Whether the thread was in the system call that the scanner saw. The result has overwritten the
 * first argument, so no other call can be made again. */
static inline bool arch_was_in_call(const ucontext_t *context, const struct hold_call *call)
{
    const mcontext_t *machine = &context->uc_mcontext;
    bool as_seen = (call->pc == machine->pc || call->pc == machine->pc + ARCH_CALL_SIZE) &&
                   call->sp == machine->sp && call->number == machine->regs[8];
    for (size_t i = 1; i < HOLD_CALL_ARGUMENTS; i++)
        as_seen &= call->arguments[i] == machine->regs[i];
    return as_seen;
}

static inline void arch_repeat_call(ucontext_t *context, const struct hold_call *call)
{
    context->uc_mcontext.regs[0] = call->arguments[0];
    context->uc_mcontext.pc = call->pc - ARCH_CALL_SIZE;
}

/* Around a call that `slept`, the vector registers hold only leftovers. */
static inline void arch_save_interrupted(const ucontext_t *context, bool slept,
                                         struct held_thread *thread)
{
    const mcontext_t *machine = &context->uc_mcontext;
    for (size_t i = 0; i < COUNT_OF(machine->regs); i++)
        thread->registers[i] = machine->regs[i];
    thread->sp = thread->stack_start = thread->registers[ARCH_SP] = machine->sp;
    thread->pc = machine->pc;
    /* The kernel's first record there. */
    const struct fpsimd_context *saved = (const void *)machine->__reserved;
    uintptr_t vectors = (uintptr_t)saved->vregs;
    if (!slept)
        thread->vectors = (struct hold_range){vectors, vectors + sizeof saved->vregs};
}

#endif

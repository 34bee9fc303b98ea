/* What a signal handler can learn and change of the thread that it interrupted: x86-64. */
#ifndef RECORDER_INTERRUPTION_H
#define RECORDER_INTERRUPTION_H

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <signal.h>

enum { ARCH_RED_ZONE = 128, ARCH_CALL_SIZE = 2, ARCH_RESTORER_FLAG = 0x04000000 };

/* Debuggers and unwinders know a signal frame by these very bytes. */
#define ARCH_RESTORER arch_return_from_signal
INTERNAL void arch_return_from_signal(void);
__asm__(".pushsection .text; nop; arch_return_from_signal: movq $15, %rax; syscall; .popsection");

static inline struct hold_range arch_thread_storage(uintptr_t self, size_t descriptor, size_t all)
{
    return (struct hold_range){self + descriptor - (all > descriptor ? all : descriptor),
                               self + descriptor};
}

static inline long arch_call_result(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

/* The calls that sleep, and that newer CPUs do without. */
#define ARCH_OWN_WAITS(X) X(pause) X(poll) X(select) X(epoll_wait)

/* Fills in the registers that locate a frame, as CFI numbers them, and returns the pc. */
static inline uintptr_t arch_interrupted_frame(const ucontext_t *context, uintptr_t *registers)
{
    registers[ARCH_SP] = context->uc_mcontext.gregs[REG_RSP];
    registers[ARCH_FP] = context->uc_mcontext.gregs[REG_RBP];
    return context->uc_mcontext.gregs[REG_RIP];
}

/* What comes before the return address of a system call. */
struct __attribute__((packed)) arch_call_code {
    uint8_t move;
    uint32_t number;
    uint16_t call;
};

/* Whether several calls may come through the same instruction, since no `mov $N, %eax` precedes
 * it. Then they may look alike in every register. */
static inline bool arch_call_is_shared(const struct hold_call *call)
{
    return ((const struct arch_call_code *)call->pc)[-1].move != 0xb8;
}

/* Whether the thread was in a system call, which `call` then is. The kernel does not pass on its
 * number, so if the scanner saw another call, it comes from that `mov`, or stays unknown. */
static inline bool arch_was_in_call(const ucontext_t *context, struct hold_call *call)
{
    static const int arguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    const greg_t *registers = context->uc_mcontext.gregs;
    uint64_t pc = registers[REG_RIP];
    /* The instruction leaves its return address in rcx, even if the kernel has wound it back. */
    uint64_t after = registers[REG_RCX];
    const struct arch_call_code *code = (const void *)(after - sizeof *code);
    if ((after != pc && after != pc + ARCH_CALL_SIZE) ||
        !os_range_readable((uintptr_t)code, sizeof *code) || code->call != 0x050f)
        return false;
    bool as_seen = call->pc == after && call->sp == (uint64_t)registers[REG_RSP];
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        as_seen &= call->arguments[i] == (uint64_t)registers[arguments[i]];
        call->arguments[i] = registers[arguments[i]];
    }
    call->pc = after;
    if (!as_seen || call->number == SYS_restart_syscall)
        call->number = arch_call_is_shared(call) ? HOLD_UNKNOWN_CALL : code->number;
    return true;
}

static inline void arch_repeat_call(ucontext_t *context, const struct hold_call *call)
{
    context->uc_mcontext.gregs[REG_RAX] = (greg_t)call->number;
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)(call->pc - ARCH_CALL_SIZE);
}

/* Around a call that `slept`, the red zone and the vector registers hold only leftovers. */
static inline void arch_save_interrupted(const ucontext_t *context, bool slept,
                                         struct held_thread *thread)
{
    const mcontext_t *machine = &context->uc_mcontext;
    static const uint8_t numbered[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                       REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                       REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof numbered; i++)
        thread->registers[i] = machine->gregs[numbered[i]];
    thread->pc = machine->gregs[REG_RIP];
    thread->sp = machine->gregs[REG_RSP];
    thread->stack_start = thread->sp - (slept ? 0 : ARCH_RED_ZONE);
    if (!slept && machine->fpregs) {
        uintptr_t vectors = (uintptr_t)machine->fpregs->_xmm;
        thread->vectors = (struct hold_range){vectors, vectors + sizeof machine->fpregs->_xmm};
    }
}

#endif

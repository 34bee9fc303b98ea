#include "recorder/scan/exit_scan.h"

#include "recorder/libc/libc.h"
#include "recorder/lifecycle/thread.h"
#include "recorder/loader/dynamic.h"
#include "recorder/scan/hold.h"
#include "recorder/scan/scanner.h"
#include "recorder/scan/signal_stack.h"
#include "recorder/support/os.h"
#include "recorder/support/spare_stack.h"
#include "recorder/unwind/cfi_step.h"

#include <signal.h>
#include <stdlib.h>

enum { MOST_EXIT_FRAMES = 8, ECHO_NS = 50 * 1000 * 1000 };

static struct range exit_code, quick_exit_code, thread_exit_code;

static bool read_word(void *unused, uintptr_t address, uintptr_t *value)
{
    (void)unused;
    if (!os_range_readable(address, sizeof *value))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

/* The frames of exit() lie where main()'s callees had theirs, and their unused words still hold
 * pointers from then. So the registers become those of whoever called `function` or the hook. */
static void leave_exit_frames(struct cfi_registers *registers, struct range function,
                              uintptr_t hook_caller)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct rule_cache *rules = &thread->unwinder.rules;
    struct cfi_registers outer = *registers;
    for (int depth = 0; depth < MOST_EXIT_FRAMES; depth++) {
        uintptr_t address = arch_strip_return_address(outer.pc) + (depth == 0);
        if (!rule_cache_load_row(rules, address) ||
            !cfi_step(&rules->machine, (struct cfi_memory){read_word, NULL}, &outer))
            break;
        if (range_holds(function, address - 1) || outer.values[ARCH_SP] == hook_caller) {
            *registers = outer;
            break;
        }
    }
    thread_leave(thread);
}

/* When the wait at exit began, and whether the user has cut it short. */
static _Atomic uint64_t waiting_since_ns;
static atomic_bool is_abandoned;

/* `timeout` sends its signal twice in a row, which is no sign of impatience. */
static void on_interrupt(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    if (waiting_since_ns &&
        (info->si_code == SI_KERNEL || os_now_ns(CLOCK_MONOTONIC) - waiting_since_ns > ECHO_NS))
        is_abandoned = true;
}

/* Unrecorded, the process would have ended by now, so Ctrl-C is no longer the program's. Returns
 * the disposition to restore. */
static struct os_action listen_for_interrupt(void)
{
    struct os_action before = os_get_action(SIGINT), ours = hold_action(on_interrupt, UINT64_MAX);
    uint64_t bit = OS_SIGNAL_BIT(SIGINT);
    waiting_since_ns = 0;
    is_abandoned = false;
    if (before.handler != (void *)SIG_IGN)
        os_call(rt_sigaction, SIGINT, &ours, NULL, OS_SIGSET_SIZE);
    /* One that was pending comes now, and does not count. */
    os_call(rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, OS_SIGSET_SIZE);
    waiting_since_ns = os_now_ns(CLOCK_MONOTONIC);
    return before;
}

/* A thread on its way out: interrupted by a signal, or else in a call that ends the process. */
struct ending {
    struct process *process;
    struct hold_queue *queue;
    const ucontext_t *interrupted;
    struct cfi_registers registers;
    struct range function;
    uintptr_t hook_caller;
    bool is_first;
};

static void await_scan(const struct ending *ending)
{
    struct hold_queue *queue = ending->queue;
    const struct image *image = &ending->process->image;
    if (((ending->is_first && !scanner_join_queue(queue, image->offset, &is_abandoned)) ||
         !request_wait(&image->shared->hold.exit_served, 0, &queue->heartbeat, &is_abandoned)) &&
        !is_abandoned)
        queue->dead_heartbeat = queue->heartbeat + 1;
}

static void describe_caller(struct held_thread *thread, struct ending *ending)
{
    leave_exit_frames(&ending->registers, ending->function, ending->hook_caller);
    /* musl's last thread calls exit() without leaving the frames that it has finished with. */
    if (range_holds(thread_exit_code, arch_strip_return_address(ending->registers.pc) - 1)) {
        uintptr_t top = libc_in_use()->own_stack().end;
        ending->registers = (struct cfi_registers){
            .values[ARCH_SP] = (top ? top : (uintptr_t)libc_initial_stack()) - 1};
    }
    thread->sp = thread->stack_start = ending->registers.values[ARCH_SP];
    if (ending->registers.pc)
        thread->pc = arch_strip_return_address(ending->registers.pc) - 1;
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        thread->registers[i] = ending->registers.values[i];
    thread->signal_stack = signal_stack_range();
    hold_describe_thread(thread, (uintptr_t)ending);
}

static void ask_for_scan(void *argument)
{
    struct ending *ending = argument;
    struct held_thread thread = {0};
    if (ending->interrupted)
        hold_describe_interrupted(&thread, ending->interrupted,
                                  hold_was_asleep(ending->interrupted), (uintptr_t)ending);
    else
        describe_caller(&thread, ending);
    hold_claim_signal();
    ending->is_first = atomic_compare_exchange_strong(&ending->process->held.exiting,
                                                      &(uint64_t){0}, (uintptr_t)&thread);
    if (!ending->is_first)
        return;
    ending->process->image.shared->hold.exiting =
        ending->interrupted ? HOLD_ENDS_BY_SIGNAL : HOLD_ENDS_BY_EXIT;
    struct os_action before = listen_for_interrupt();
    await_scan(ending);
    os_call(rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, OS_SIGSET_SIZE);
    os_call(rt_sigaction, SIGINT, &before, NULL, OS_SIGSET_SIZE);
}

static void die_of(int signal)
{
    uint64_t bit = OS_SIGNAL_BIT(signal);
    os_call(rt_sigaction, signal, &(struct os_action){.handler = OS_DEFAULT_ACTION}, NULL,
            OS_SIGSET_SIZE);
    os_call(tgkill, os_call(getpid), os_call(gettid), signal);
    os_call(rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, OS_SIGSET_SIZE);
}

static ALWAYS_INLINE bool wants_scan(struct ending *ending)
{
    struct ledger_header *header = active_ledger;
    ending->process = process_current();
    ending->queue = header ? &header->queue : NULL;
    /* A vfork child has its parent's state. */
    return header && ending->process && scanner_is_there(header) &&
           ending->process->pid == os_call(getpid);
}

static void scan(struct ending *ending)
{
    /* A second thread that ends the process is held like any other. */
    uint64_t others = ~OS_SIGNAL_BIT(HOLD_SIGNAL), before = 0;
    os_call(rt_sigprocmask, SIG_SETMASK, &others, &before, OS_SIGSET_SIZE);
    spare_stack_call(ask_for_scan, ending);
    if (!ending->is_first)
        await_scan(ending);
    /* Unrecorded, that signal would have come before this thread's exit. */
    if (ending->process->held.fatal_signal)
        die_of((int)ending->process->held.fatal_signal);
    os_call(rt_sigprocmask, SIG_SETMASK, &before, NULL, OS_SIGSET_SIZE);
}

static NOINLINE void scan_before_exit(struct range function, uintptr_t hook_caller)
{
    struct ending ending = {.function = function, .hook_caller = hook_caller};
    ending.registers.pc = arch_capture_registers(ending.registers.values);
    if (wants_scan(&ending))
        scan(&ending);
}

void exit_scan_and_die(int signal, const ucontext_t *context)
{
    struct ending ending = {.interrupted = context};
    if (wants_scan(&ending)) {
        atomic_compare_exchange_strong(&ending.process->held.fatal_signal, &(uint32_t){0}, signal);
        scan(&ending);
    }
    die_of(signal);
}

static void after_destructors(void *unused)
{
    (void)unused;
    scan_before_exit(exit_code, 0);
}

static void after_quick_exit(void)
{
    scan_before_exit(quick_exit_code, 0);
}

static struct range code_of(const char *function)
{
    struct definition definition = dynamic_find(function, libc_first_module());
    uintptr_t start = (uintptr_t)dynamic_address(definition);
    return (struct range){start, start ? start + definition.symbol->st_size : 0};
}

void exit_scan_set_up(void)
{
    exit_code = code_of("exit");
    thread_exit_code = code_of("pthread_exit");
    quick_exit_code = code_of("quick_exit");
    libc_in_use()->after_destructors(after_destructors);
    libc_in_use()->at_quick_exit(after_quick_exit);
}

void exit_scan_now(uintptr_t caller_sp)
{
    scan_before_exit((struct range){0}, caller_sp);
}

void exit_scan_withdraw(void)
{
    struct process *process = process_current();
    if (!process || !process->held.exiting)
        return;
    process->image.shared->hold.exiting = 0;
    process->image.shared->hold.exit_served = 0;
    process->held.exiting = 0;
}

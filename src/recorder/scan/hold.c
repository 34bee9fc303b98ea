#include "recorder/scan/hold.h"

#include "interruption.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/process.h"
#include "recorder/scan/scanner.h"
#include "recorder/support/deferral.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>

enum { SIGNAL_COUNT = 64 };

static os_handler *_Atomic handler_of_libc;
static struct libc_threads threads;

struct held_thread_list hold_measure_threads(const struct link_map *libc)
{
    threads = libc_in_use()->measure_threads(libc);
    libc_in_use()->announce_handler(HOLD_SIGNAL);
    return threads.list;
}

static struct hold_range range_of(const void *start, size_t size)
{
    return (struct hold_range){(uintptr_t)start, (uintptr_t)start + size};
}

static bool holds(struct hold_range range, uintptr_t address)
{
    return range_holds((struct range){range.start, range.end}, address);
}

void hold_describe_thread(struct held_thread *thread, uintptr_t lowest_frame)
{
    uintptr_t self = pthread_self();
    thread->tid = os_call(gettid);
    thread->descriptor = self;
    thread->stack = libc_in_use()->own_stack();
    thread->storage = libc_in_use()->own_storage();
    if (!thread->storage.end)
        thread->storage =
            arch_thread_storage(self, threads.list.descriptor_size, threads.storage_size);
    thread->recorder = range_of(&tls, sizeof tls);
    thread->coroutine_stack = range_of(tls.coroutine_stack, tls.coroutine_stack_size);
    bool has_moved =
        holds(thread->signal_stack, lowest_frame) && !holds(thread->signal_stack, thread->sp);
    thread->leftovers = (struct hold_range){lowest_frame, has_moved ? thread->signal_stack.end
                                                                    : thread->stack_start};
}

bool hold_was_asleep(const ucontext_t *context)
{
    return arch_was_in_call(context, &(struct hold_call){0});
}

void hold_describe_interrupted(struct held_thread *thread, const ucontext_t *context, bool slept,
                               uintptr_t lowest_frame)
{
    arch_save_interrupted(context, slept, thread);
    thread->signal_stack = range_of(context->uc_stack.ss_sp, context->uc_stack.ss_size);
    hold_describe_thread(thread, lowest_frame);
}

static void answer(struct hold *hold, uint64_t value)
{
    hold->answer = value;
    hold->answers++;
    os_call(futex, &hold->answers, FUTEX_WAKE, 1);
}

static void stay(struct hold *hold, uint32_t round, const ucontext_t *context, bool slept)
{
    struct held_thread thread = {0};
    hold_describe_interrupted(&thread, context, slept, (uintptr_t)&thread);
    answer(hold, (uintptr_t)&thread);
    if (!request_wait(&hold->round, round, &hold->heartbeat, NULL))
        hold->expired_round = round;
}

/* Such a signal would have ended the call with EINTR, and the program may be counting on that. */
static bool handled_signal_is_due(const ucontext_t *context)
{
    uint64_t pending = 0, blocked;
    os_call(rt_sigpending, &pending, sizeof pending);
    __builtin_memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (number != HOLD_SIGNAL && pending & ~blocked & OS_SIGNAL_BIT(number) &&
            os_action_is_handler(os_get_action(number)))
            return true;
    return false;
}

static void take_part(struct hold *hold, ucontext_t *context)
{
    uint32_t round = hold->round;
    struct hold_call call = hold->call;
    bool slept = arch_was_in_call(context, &call);
    if (round % 2 && hold->asked_tid == os_call(gettid) && hold->expired_round != round) {
        if (tls.moves && !tls.deferred_signal)
            tls.deferred_signal = HOLD_SIGNAL;
        if (tls.moves || tls.holds_lock)
            answer(hold, tls.moves ? HOLD_AFTER_REALLOC : HOLD_ASK_AGAIN);
        else
            stay(hold, round, context, slept);
    }
    if (!slept || arch_call_result(context) != -EINTR)
        return;
    if (arch_call_is_shared(&call))
        libc_in_use()->name_call(&call, context);
    if (call.number != HOLD_UNKNOWN_CALL && !handled_signal_is_due(context))
        arch_repeat_call(context, &call);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct process *process = process_current();
    os_handler *libcs = handler_of_libc;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != HOLD_SIGNAL_VALUE) {
        if (libcs)
            libcs(number, info, context);
    } else if (process) {
        take_part(&process->image.shared->hold, context);
    }
}

struct os_action hold_action(os_handler *handler, uint64_t mask)
{
    return (struct os_action){handler, SA_SIGINFO | SA_RESTART | SA_ONSTACK | ARCH_RESTORER_FLAG,
                              ARCH_RESTORER, mask};
}

void hold_claim_signal(void)
{
    struct os_action action = os_get_action(HOLD_SIGNAL);
    if (action.handler == on_signal)
        return;
    if (os_action_is_handler(action))
        handler_of_libc = action.handler;
    action = hold_action(on_signal, UINT64_MAX);
    os_call(rt_sigaction, HOLD_SIGNAL, &action, NULL, OS_SIGSET_SIZE);
}

struct hold *hold_begin_exec(void)
{
    struct process *process = process_current();
    if (!process || process->pid != os_call(getpid))
        return NULL;
    struct hold *hold = &process->image.shared->hold;
    /* The scanner opens its round and then reads this count, so one of the two sees the other. */
    for (;;) {
        hold->execs++;
        uint32_t round = hold->round;
        if (round % 2 == 0 || hold->expired_round == round)
            return hold;
        hold->execs--;
        if (!request_wait(&hold->round, round, &hold->heartbeat, NULL))
            hold->expired_round = round;
    }
}

void hold_end_exec(struct hold *hold)
{
    if (hold)
        hold->execs--;
}

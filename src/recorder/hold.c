#include "recorder/hold.h"

#include "interruption.h"
#include "recorder/hooks/next.h"
#include "recorder/loader/dynamic.h"
#include "recorder/os.h"
#include "recorder/process.h"
#include "recorder/shadow.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/auxv.h>

/* glibc exports the size from 2.34 on. Before, it was at most this. */
enum { OLD_DESCRIPTOR_SIZE = 2304, SIGNAL_COUNT = 64 };

typedef void handler_function(int number, siginfo_t *info, void *context);

struct kernel_action {
    handler_function *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static handler_function *_Atomic glibc_handler;
static size_t storage_size, descriptor_size;

static void measure_thread_storage(void)
{
    void (*measure)(size_t *, size_t *) =
        dynamic_address(dynamic_find("_dl_get_tls_static_info", _r_debug.r_map));
    const uint32_t *size =
        dynamic_address(dynamic_find("_thread_db_sizeof_pthread", _r_debug.r_map));
    size_t alignment;
    if (measure)
        measure(&storage_size, &alignment);
    descriptor_size = size ? *size : OLD_DESCRIPTOR_SIZE;
}

void hold_set_up(struct process *process, const struct process *parent)
{
    if (!parent) {
        measure_thread_storage();
        hold_claim_signal();
    }
    const struct link_map *allocator = next.allocator;
    process->held = (struct held_process){
        .start_ns = process->image.shared->start_ns,
        .parent = parent ? (uintptr_t)&parent->held : 0,
        .shadow_root = (uintptr_t)shadow.branches,
        .site_base = process->site_base,
        .mappings_at = (uintptr_t)&process->mappings.nodes,
        .last_mapping_at = (uintptr_t)&process->mappings.used,
        .recorder = (uintptr_t)&storage_size,
        .libc = parent ? parent->held.libc
                       : (uintptr_t)dynamic_address(
                             dynamic_find("gnu_get_libc_version", _r_debug.r_map)),
        .loader = _r_debug.r_ldbase,
        .allocator = allocator ? (uintptr_t)allocator->l_ld : 0,
        .main_descriptor = parent                            ? parent->held.main_descriptor
                           : os_call(gettid) == process->pid ? pthread_self()
                                                             : 0,
        .main_stack = (uintptr_t)__libc_stack_end,
    };
    process->image.shared->hold.process = (uintptr_t)&process->held;
}

void hold_describe_thread(struct held_thread *thread)
{
    uintptr_t self = pthread_self();
    thread->tid = os_call(gettid);
    thread->descriptor = self;
    thread->storage = arch_thread_storage(self, descriptor_size, storage_size);
    thread->recorder = (struct hold_range){(uintptr_t)&tls, (uintptr_t)(&tls + 1)};
}

bool hold_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *pulse)
{
    /* Counting naps and not time, a stop of the whole process group costs only one. */
    struct timespec nap = {.tv_nsec = HOLD_PULSE_MS * 1000L * 1000};
    uint32_t seen = *pulse;
    for (int missed = 0; *word == value;) {
        long result = os_call(futex, word, FUTEX_WAIT, value, &nap);
        missed = *pulse == seen ? missed + (result != 0 && result != -EINTR) : 0;
        seen = *pulse;
        if (missed == HOLD_MISSED_PULSES)
            return false;
    }
    return true;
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
    hold_describe_thread(&thread);
    arch_save_interrupted(context, slept, &thread);
    answer(hold, (uintptr_t)&thread);
    if (!hold_wait(&hold->round, round, &hold->pulse))
        hold->expired_round = round;
}

/* Such a signal would have ended the call with EINTR, and the program may be counting on that. */
static bool handled_signal_is_due(const ucontext_t *context)
{
    uint64_t pending = 0, blocked;
    os_call(rt_sigpending, &pending, sizeof pending);
    __builtin_memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct kernel_action action = {0};
        if (number != HOLD_SIGNAL && (pending & ~blocked) >> (number - 1) & 1 &&
            os_call(rt_sigaction, number, NULL, &action, sizeof action.mask) == 0 &&
            (uintptr_t)action.handler > (uintptr_t)SIG_IGN)
            return true;
    }
    return false;
}

static void take_part(struct hold *hold, ucontext_t *context)
{
    uint32_t round = hold->round;
    struct hold_call call = hold->call;
    bool slept = arch_was_in_call(context, &call);
    if (round % 2 && hold->asked_tid == os_call(gettid) && hold->expired_round != round) {
        tls.owes_answer = tls.moves > 0;
        if (tls.owes_answer || tls.holds_lock)
            answer(hold, tls.owes_answer ? HOLD_AFTER_REALLOC : HOLD_ASK_AGAIN);
        else
            stay(hold, round, context, slept);
    }
    if (slept && arch_call_result(context) == -EINTR && !handled_signal_is_due(context))
        arch_repeat_call(context, &call);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct process *process = process_current();
    handler_function *glibcs = glibc_handler;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != HOLD_SIGNAL_VALUE) {
        if (glibcs)
            glibcs(number, info, context);
    } else if (process) {
        take_part(&process->image.shared->hold, context);
    }
}

void hold_claim_signal(void)
{
    struct kernel_action action = {0};
    if (os_call(rt_sigaction, HOLD_SIGNAL, NULL, &action, sizeof action.mask) != 0 ||
        action.handler == on_signal)
        return;
    if ((uintptr_t)action.handler > (uintptr_t)SIG_IGN)
        glibc_handler = action.handler;
    action =
        (struct kernel_action){on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | ARCH_RESTORER_FLAG,
                               ARCH_RESTORER, UINT64_MAX};
    os_call(rt_sigaction, HOLD_SIGNAL, &action, NULL, sizeof action.mask);
}

void hold_answer_late(void)
{
    siginfo_t info = {.si_signo = HOLD_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_int = HOLD_SIGNAL_VALUE;
    tls.owes_answer = false;
    os_call(rt_tgsigqueueinfo, os_call(getpid), os_call(gettid), HOLD_SIGNAL, &info);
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
        if (!hold_wait(&hold->round, round, &hold->pulse))
            hold->expired_round = round;
    }
}

void hold_end_exec(struct hold *hold)
{
    if (hold)
        hold->execs--;
}

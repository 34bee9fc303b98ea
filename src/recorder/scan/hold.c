#include "recorder/scan/hold.h"

#include "interruption.h"
#include "recorder/accounting/shadow.h"
#include "recorder/hooks/extensions.h"
#include "recorder/hooks/lsan.h"
#include "recorder/hooks/next.h"
#include "recorder/lifecycle/process.h"
#include "recorder/loader/dynamic.h"
#include "recorder/scan/signal_stack.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/auxv.h>

/* glibc exports the size from 2.34 on. Before, it was at most this. */
enum { OLD_DESCRIPTOR_SIZE = 2304, SIGNAL_COUNT = 64 };

static os_handler *_Atomic glibc_handler;
static size_t storage_size;
static struct held_thread_list thread_list;

static const void *find_in_libc(const char *name)
{
    return dynamic_address(dynamic_find_in(name, next.libc));
}

/* glibc describes its structs to debuggers: each member's bits, count and offset. */
static uint32_t member_offset(const char *name)
{
    const uint32_t *description = find_in_libc(name);
    return description ? description[2] : 0;
}

static void measure_threads(void)
{
    void (*measure)(size_t *, size_t *) =
        dynamic_address(dynamic_find("_dl_get_tls_static_info", _r_debug.r_map));
    size_t alignment;
    if (measure)
        measure(&storage_size, &alignment);
    const uint32_t *size = find_in_libc("_thread_db_sizeof_pthread");
    const char *loader = dynamic_address(dynamic_find("_rtld_global", _r_debug.r_map));
    uint32_t list = member_offset("_thread_db_rtld_global__dl_stack_used");
    thread_list = (struct held_thread_list){
        .head = loader && list ? (uintptr_t)(loader + list) : 0,
        .descriptor_size = size ? *size : OLD_DESCRIPTOR_SIZE,
        .link_offset = member_offset("_thread_db_pthread_list"),
        .argument_offset = member_offset("_thread_db_pthread_start_routine") + sizeof(void *)};
}

static uint64_t address_in(const struct link_map *module)
{
    return module ? (uintptr_t)module->l_ld : 0;
}

void hold_set_up(struct process *process, const struct process *parent)
{
    if (!parent) {
        measure_threads();
        hold_claim_signal();
    }
    process->held = (struct held_process){
        .start_ns = process->image.shared->start_ns,
        .parent = parent ? (uintptr_t)&parent->held : 0,
        .shadow_root = (uintptr_t)shadow.branches,
        .site_base = process->site_base,
        .mappings_at = (uintptr_t)&process->mappings.nodes,
        .last_mapping_at = (uintptr_t)&process->mappings.used,
        .recorder = (uintptr_t)&storage_size,
        .libc = address_in(next.libc),
        .loader = _r_debug.r_ldbase,
        .allocator = address_in(next.allocator),
        .main_descriptor = parent                            ? parent->held.main_descriptor
                           : os_call(gettid) == process->pid ? pthread_self()
                                                             : 0,
        .main_stack = (uintptr_t)__libc_stack_end,
        .signal_stacks_at = (uintptr_t)&signal_stacks,
        .annotations = (uintptr_t)&lsan_annotations,
        .threads = thread_list,
    };
    for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS; i++)
        process->held.known_allocators[i] = address_in(extensions_libraries[i]);
    process->image.shared->hold.process = (uintptr_t)&process->held;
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
    thread->storage = arch_thread_storage(self, thread_list.descriptor_size, storage_size);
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

bool hold_wait(const _Atomic uint32_t *word, uint32_t value, const _Atomic uint32_t *pulse,
               const atomic_bool *gives_up)
{
    /* Counting naps and not time, a stop of the whole process group costs only one. */
    struct timespec nap = {.tv_nsec = HOLD_PULSE_MS * 1000L * 1000};
    uint32_t seen = *pulse;
    for (int missed = 0; *word == value;) {
        long result = os_call(futex, word, FUTEX_WAIT, value, &nap);
        missed = *pulse == seen ? missed + (result != 0 && result != -EINTR) : 0;
        seen = *pulse;
        if (missed == HOLD_MISSED_PULSES || (gives_up && *gives_up))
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
    hold_describe_interrupted(&thread, context, slept, (uintptr_t)&thread);
    answer(hold, (uintptr_t)&thread);
    if (!hold_wait(&hold->round, round, &hold->pulse, NULL))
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
        if (tls.moves && !tls.put_off)
            tls.put_off = HOLD_SIGNAL;
        if (tls.moves || tls.holds_lock)
            answer(hold, tls.moves ? HOLD_AFTER_REALLOC : HOLD_ASK_AGAIN);
        else
            stay(hold, round, context, slept);
    }
    if (slept && arch_call_result(context) == -EINTR && !handled_signal_is_due(context))
        arch_repeat_call(context, &call);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct process *process = process_current();
    os_handler *glibcs = glibc_handler;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != HOLD_SIGNAL_VALUE) {
        if (glibcs)
            glibcs(number, info, context);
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
        glibc_handler = action.handler;
    action = hold_action(on_signal, UINT64_MAX);
    os_call(rt_sigaction, HOLD_SIGNAL, &action, NULL, OS_SIGSET_SIZE);
}

bool hold_put_off(int signal)
{
    /* A thread that is stuck there does not put it off twice. */
    if ((!tls.moves && !tls.holds_lock) || tls.put_off == signal)
        return false;
    tls.put_off = signal;
    return true;
}

void hold_raise_again(void)
{
    siginfo_t info = {.si_signo = tls.put_off, .si_code = SI_QUEUE};
    info.si_value.sival_int = HOLD_SIGNAL_VALUE;
    if (tls.moves || tls.holds_lock)
        return;
    tls.put_off = 0;
    os_call(rt_tgsigqueueinfo, os_call(getpid), os_call(gettid), info.si_signo, &info);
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
        if (!hold_wait(&hold->round, round, &hold->pulse, NULL))
            hold->expired_round = round;
    }
}

void hold_end_exec(struct hold *hold)
{
    if (hold)
        hold->execs--;
}

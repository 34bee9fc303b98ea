#include "recorder/exit_scan.h"

#include "recorder/hold.h"
#include "recorder/loader/dynamic.h"
#include "recorder/os.h"
#include "recorder/recording.h"
#include "recorder/thread.h"
#include "recorder/unwind/cfi_step.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI's name
int __cxa_atexit(void (*function)(void *), void *argument, void *module);

enum { MOST_EXIT_FRAMES = 8 };

static struct range exit_code, quick_exit_code;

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

static bool join_queue(struct hold_queue *queue, uint64_t image)
{
    for (uint64_t ahead = 0; !atomic_compare_exchange_strong(&queue->image, &ahead, image);
         ahead = 0)
        /* Both CPUs are little-endian, so this is the offset's low half. */
        if (!hold_wait((const _Atomic uint32_t *)&queue->image, (uint32_t)ahead, &queue->pulse))
            return false;
    queue->bell++;
    os_call(futex, &queue->bell, FUTEX_WAKE, 1);
    return true;
}

static bool is_served(const struct ledger_header *header)
{
    return header->options & LEDGER_OPTION_LEAKS &&
           header->queue.dead_pulse != header->queue.pulse + 1;
}

void exit_scan_announce(struct ledger_header *header, const struct process *process)
{
    struct hold_queue *queue = &header->queue;
    if (is_served(header) && (!join_queue(queue, process->image.offset | HOLD_ONLY_OPEN) ||
                              !hold_wait(&process->image.shared->hold.served, 0, &queue->pulse)))
        queue->dead_pulse = queue->pulse + 1;
}

static void wait_for_scan(struct process *process, struct hold_queue *queue,
                          const struct held_thread *thread)
{
    uint64_t all = UINT64_MAX, before = 0, nobody = 0;
    os_call(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    bool first = atomic_compare_exchange_strong(&process->held.exiting, &nobody, (uintptr_t)thread);
    process->image.shared->hold.exiting = 1;
    /* A second thread that exits is held like any other. */
    if (!first)
        os_call(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    if ((first && !join_queue(queue, process->image.offset)) ||
        !hold_wait(&process->image.shared->hold.exit_served, 0, &queue->pulse))
        queue->dead_pulse = queue->pulse + 1;
    os_call(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

static NOINLINE void scan(struct range function, uintptr_t hook_caller)
{
    struct ledger_header *header = recording_ledger();
    struct process *process = process_current();
    /* A vfork child has its parent's state. */
    if (!header || !process || !is_served(header) || process->pid != os_call(getpid))
        return;
    struct cfi_registers registers = {0};
    registers.pc = arch_capture_registers(registers.values);
    leave_exit_frames(&registers, function, hook_caller);
    struct held_thread thread = {.sp = registers.values[ARCH_SP]};
    thread.stack_start = thread.sp;
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        thread.registers[i] = registers.values[i];
    hold_describe_thread(&thread);
    hold_claim_signal();
    wait_for_scan(process, &header->queue, &thread);
}

static void after_destructors(void *unused)
{
    (void)unused;
    scan(exit_code, 0);
}

static void after_quick_exit(void)
{
    scan(quick_exit_code, 0);
}

static struct range code_of(const char *function)
{
    struct definition definition = dynamic_find(function, _r_debug.r_map);
    uintptr_t start = (uintptr_t)dynamic_address(definition);
    return (struct range){start, start ? start + definition.symbol->st_size : 0};
}

void exit_scan_set_up(const struct ledger_header *header)
{
    if (!(header->options & LEDGER_OPTION_LEAKS))
        return;
    exit_code = code_of("exit");
    quick_exit_code = code_of("quick_exit");
    /* With a module, it would run among the destructors. */
    __cxa_atexit(after_destructors, NULL, NULL);
    at_quick_exit(after_quick_exit);
}

void exit_scan_now(uintptr_t caller_sp)
{
    scan((struct range){0}, caller_sp);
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

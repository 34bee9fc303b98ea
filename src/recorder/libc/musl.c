#include "ledger/musl_layout.h"
#include "musl_code.h"
#include "recorder/libc/libc.h"
#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/os.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Linked by name, the recorder would get glibc's stubs for some of these, or need libpthread. */
#define MUSL(name) ((__typeof__(name) *)dynamic_address(dynamic_find(#name, libc_first_module())))

static bool knows_layout;

/* On AArch64 libgcc's atomics ask for glibc's name, and musl would refuse to start the program. */
// NOLINTBEGIN(bugprone-reserved-identifier)
INTERNAL unsigned long __getauxval(unsigned long key);

unsigned long __getauxval(unsigned long key)
{
    return getauxval(key);
}
// NOLINTEND(bugprone-reserved-identifier)

static const struct musl_thread *this_thread(void)
{
    return (const struct musl_thread *)pthread_self();
}

/* Modules get their TLS in the order of the list. One that was loaded late has it elsewhere. */
static size_t measure_storage(const struct musl_thread *self)
{
    const uintptr_t *blocks = (const uintptr_t *)self->dtv;
    struct range all = {(uintptr_t)self, (uintptr_t)(self + 1)};
    size_t id = 0;
    struct loaded_module module;
    for (const struct link_map *link = libc_first_module(); link; link = link->l_next) {
        for (size_t i = 0; loaded_describe(link, &module) && i < module.header_count; i++) {
            const Elf64_Phdr *header = &module.headers[i];
            if (header->p_type != PT_TLS || !header->p_memsz || ++id > blocks[0])
                continue;
            struct range block = {blocks[id], blocks[id] + header->p_memsz};
            size_t widest_gap = header->p_align + 2 * sizeof(void *);
            if (all.start - block.end <= widest_gap)
                all.start = block.start;
            else if (block.start - all.end <= widest_gap)
                all.end = block.end;
        }
    }
    return all.end - all.start;
}

static struct libc_threads measure_threads(const struct link_map *libc)
{
    (void)libc;
    const struct musl_thread *self = this_thread();
    knows_layout = self->tid == os_call(gettid);
    if (!knows_layout)
        return (struct libc_threads){0};
    return (struct libc_threads){{.descriptor_size = sizeof *self}, measure_storage(self)};
}

static struct hold_range own_stack(void)
{
    const struct musl_thread *self = this_thread();
    return knows_layout ? (struct hold_range){self->stack_end - self->stack_size, self->stack_end}
                        : (struct hold_range){0};
}

/* It grows with each library that is loaded, and lies apart if the program gave a small stack. */
static struct hold_range own_storage(void)
{
    const struct musl_thread *self = this_thread();
    if (!own_stack().end)
        return (struct hold_range){0};
    bool is_apart = self->map_start && self->stack_end - self->map_start >= self->map_size;
    return (struct hold_range){is_apart ? self->map_start : self->stack_end,
                               self->keys + MUSL_KEYS * sizeof(void *)};
}

static void name_call(struct hold_call *call, const ucontext_t *context)
{
    if (call->number == HOLD_UNKNOWN_CALL)
        call->number = arch_musl_call_number(context);
}

static void do_nothing(int number)
{
    (void)number;
}

static void announce_handler(int number)
{
    /* The first cancellation installs musl's own handler, which would replace the recorder's. A
     * descriptor of zeros is that of a thread that has ended, so nobody is signalled. */
    if (number == HOLD_SIGNAL) {
        static struct musl_thread nobody[2];
        __typeof__(pthread_cancel) *cancel = MUSL(pthread_cancel);
        if (cancel)
            cancel((pthread_t)nobody);
        return;
    }
    /* posix_spawn's child, on its tiny stack, resets only those that have ever had a handler. */
    __typeof__(sigaction) *set_action = MUSL(sigaction);
    struct os_action before = os_get_action(number);
    uint64_t bit = OS_SIGNAL_BIT(number), mask = 0;
    os_call(rt_sigprocmask, SIG_BLOCK, &bit, &mask, OS_SIGSET_SIZE);
    if (set_action)
        set_action(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                   NULL);
    os_call(rt_sigaction, number, &before, NULL, OS_SIGSET_SIZE);
    if (!(mask & bit))
        os_call(rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, OS_SIGSET_SIZE);
}

static int add_fork_handlers(libc_handler *prepare, libc_handler *parent, libc_handler *child)
{
    return MUSL(pthread_atfork)(prepare, parent, child);
}

static int add_quick_exit_handler(libc_handler *function)
{
    return MUSL(at_quick_exit)(function);
}

static void (*last_handlers[2])(void *);

static int add_last_handler(void (*function)(void *))
{
    for (size_t i = 0; i < COUNT_OF(last_handlers); i++)
        if (!last_handlers[i]) {
            last_handlers[i] = function;
            return 0;
        }
    return -1;
}

/* musl runs every exit handler before any destructor, and those of the first library last. */
__attribute__((destructor(101))) static void run_last_handlers(void)
{
    for (size_t i = COUNT_OF(last_handlers); i-- > 0;)
        if (last_handlers[i])
            last_handlers[i](NULL);
}

const struct libc libc_musl = {
    .mark = "_dl_debug_addr",
    .measure_threads = measure_threads,
    .own_stack = own_stack,
    .own_storage = own_storage,
    .name_call = name_call,
    .announce_handler = announce_handler,
    .at_fork = add_fork_handlers,
    .at_quick_exit = add_quick_exit_handler,
    .after_destructors = add_last_handler,
};

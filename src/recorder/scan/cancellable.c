#include "recorder/scan/cancellable.h"

#include "interruption.h"
#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/spare_stack.h"
#include "recorder/unwind/cfi_step.h"
#include "recorder/unwind/entry_index.h"

#include <linux/futex.h>

enum { MOST_FRAMES = 8 };

/* Those that SA_RESTART does not cover. For sockets, that takes a timeout. */
static const struct wrapper {
    char name[16];
    uint32_t number;
} wrappers[] = {
// clang-format off
#define SAME(name) {#name, SYS_##name},
    ARCH_OWN_WAITS(SAME)
    SAME(clock_nanosleep) SAME(ppoll) SAME(epoll_pwait) SAME(msgrcv) SAME(msgsnd)
    SAME(read) SAME(readv) SAME(recvfrom) SAME(recvmsg) SAME(recvmmsg)
    SAME(write) SAME(writev) SAME(sendto) SAME(sendmsg) SAME(sendmmsg)
    SAME(accept) SAME(accept4) SAME(connect) SAME(splice)
    {"recv", SYS_recvfrom}, {"send", SYS_sendto},
    {"select", SYS_pselect6}, {"pselect", SYS_pselect6},
    {"epoll_pwait2", 441}, /* Older headers lack it. */
    {"sigsuspend", SYS_rt_sigsuspend}, {"sigtimedwait", SYS_rt_sigtimedwait},
    // clang-format on
};

struct search {
    struct hold_call *call;
    const ucontext_t *context;
    struct range code;                /* Of the function that has the instruction. */
    uintptr_t arguments[MOST_FRAMES]; /* The first that each of its callers has on the stack. */
    size_t depth;
};

static bool read_word(void *unused, uintptr_t address, uintptr_t *value)
{
    (void)unused;
    if (!os_range_readable(address, sizeof *value))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

/* Whether the number has been passed down so far, or else is a constant of the first function. */
static bool has_seen(const struct search *search, uint32_t number)
{
    for (size_t i = 0; i < search->depth; i++)
        if (search->arguments[i] == number)
            return true;
    for (uintptr_t at = search->code.start;
         !search->depth && at + sizeof number <= search->code.end; at++) {
        uint32_t constant;
        __builtin_memcpy(&constant, (const void *)at, sizeof constant);
        if (constant == number)
            return true;
    }
    return false;
}

/* A semaphore's function may leave no frame, having jumped to one without a name. */
static bool looks_like_futex_wait(const struct hold_call *call)
{
    return ((int)call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
           (uint32_t)call->arguments[5] == FUTEX_BITSET_MATCH_ANY;
}

static uint64_t number_at(const struct search *search, const struct link_map *module,
                          uintptr_t function)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if ((uintptr_t)dynamic_address(dynamic_find(wrappers[i].name, module)) == function &&
            has_seen(search, wrappers[i].number))
            return wrappers[i].number;
    return looks_like_futex_wait(search->call) && has_seen(search, SYS_futex) ? SYS_futex
                                                                              : HOLD_UNKNOWN_CALL;
}

static void walk_frames(struct search *search, struct cfi_registers frame,
                        struct loaded_module module, struct cfi_table table)
{
    struct cfi_machine machine;
    while (range_holds(module.range, frame.pc - 1) &&
           cfi_find_row(&machine, &table, frame.pc - 1)) {
        uintptr_t function = machine.entry.function_start;
        if (!search->depth)
            search->code = (struct range){function, function + machine.entry.function_size};
        uint64_t number = number_at(search, module.link_map, function);
        if (number != HOLD_UNKNOWN_CALL)
            search->call->number = number;
        if (number != HOLD_UNKNOWN_CALL || search->depth == MOST_FRAMES ||
            !cfi_step(&machine, (struct cfi_memory){read_word, NULL}, &frame) ||
            !read_word(NULL, frame.values[ARCH_SP], &search->arguments[search->depth++]))
            return;
    }
}

static void search_callers(void *argument)
{
    struct search *search = argument;
    struct cfi_registers frame = {0};
    frame.pc = arch_interrupted_frame(search->context, frame.values);
    struct loaded_module module;
    if (!loaded_find(frame.pc - 1, &module))
        return;
    uintptr_t header = loaded_segment(&module, PT_GNU_EH_FRAME).start;
    /* A static executable has none, and the process's index would need its lock. */
    struct entry_index index = {0};
    if (!header)
        entry_index_init(&index, &module);
    walk_frames(search, frame, module,
                header ? cfi_table_of_header(header, module.range.start, module.range.end)
                       : entry_index_table(&index, module.range));
    entry_index_deinit(&index);
}

void cancellable_name_call(struct hold_call *call, const ucontext_t *context)
{
    spare_stack_call(search_callers, &(struct search){.call = call, .context = context});
}

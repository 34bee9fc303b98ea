#include "recorder/scan/cancellable.h"

#include "interruption.h"
#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/spare_stack.h"
#include "recorder/unwind/cfi_step.h"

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
    const struct hold_call *call;
    const ucontext_t *context;
    const struct link_map *libc;
    uint64_t number;
};

static bool read_word(void *unused, uintptr_t address, uintptr_t *value)
{
    (void)unused;
    if (!os_range_readable(address, sizeof *value))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static uint64_t number_passed_by(const struct link_map *libc, uintptr_t address,
                                 const uintptr_t *arguments, size_t count)
{
    for (const struct wrapper *wrapper = wrappers; wrapper < wrappers + COUNT_OF(wrappers);
         wrapper++) {
        struct definition function = dynamic_find_in(wrapper->name, libc);
        if (!function.symbol ||
            address - (uintptr_t)dynamic_address(function) >= function.symbol->st_size)
            continue;
        for (size_t i = 0; i < count; i++)
            if (arguments[i] == wrapper->number)
                return wrapper->number;
    }
    return HOLD_UNKNOWN_CALL;
}

/* A semaphore's function leaves no frame, having jumped to one without a name. */
static bool looks_like_futex_wait(const struct hold_call *call)
{
    return ((int)call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
           (uint32_t)call->arguments[5] == FUTEX_BITSET_MATCH_ANY;
}

static void search_callers(void *argument)
{
    struct search *search = argument;
    struct loaded_module libc;
    if (!search->libc || !loaded_describe(search->libc, &libc))
        return;
    struct cfi_table table = cfi_table_of_header(loaded_segment(&libc, PT_GNU_EH_FRAME).start,
                                                 libc.range.start, libc.range.end);
    struct cfi_machine machine;
    struct cfi_registers frame = {0};
    frame.pc = arch_interrupted_frame(search->context, frame.values);
    uintptr_t arguments[MOST_FRAMES]; /* The first that each caller has on the stack. */
    for (size_t i = 0; i < MOST_FRAMES && search->number == HOLD_UNKNOWN_CALL; i++) {
        if (!range_holds(libc.range, frame.pc) || !cfi_find_row(&machine, &table, frame.pc - 1) ||
            !cfi_step(&machine, (struct cfi_memory){read_word, NULL}, &frame) ||
            !read_word(NULL, frame.values[ARCH_SP], &arguments[i]))
            return;
        search->number = arguments[i] == SYS_futex && looks_like_futex_wait(search->call)
                             ? SYS_futex
                             : number_passed_by(search->libc, frame.pc - 1, arguments, i + 1);
    }
}

void cancellable_name_call(struct hold_call *call, const ucontext_t *context,
                           const struct link_map *libc)
{
    struct search search = {call, context, libc, HOLD_UNKNOWN_CALL};
    spare_stack_call(search_callers, &search);
    if (search.number != HOLD_UNKNOWN_CALL)
        call->number = search.number;
}

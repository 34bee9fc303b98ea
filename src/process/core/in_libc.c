#include "process/core/in_libc.h"

#include "process/inject/cpu.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

enum { LOCKED_WITH_WAITERS = 2 };

struct span in_libc_find_code(const struct address_space *space)
{
    for (guint i = 0; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        if (area->executable && (strstr(area->name, "/libc.so.") || strstr(area->name, "/libc-2.")))
            return (struct span){area->start, area->end};
    }
    return (struct span){0};
}

/* Such a thread may have only the header's address of the block that it is about to free. */
static bool awaits_free_lock(const struct address_space *space, const struct cpu_state *state)
{
    uint32_t lock;
    return state->arguments[1] == FUTEX_WAIT_PRIVATE &&
           state->arguments[2] == LOCKED_WITH_WAITERS &&
           address_space_read(space, state->arguments[0], &lock, sizeof lock) && !lock;
}

bool in_libc_may_be_allocating(const struct address_space *space, struct span code, uint32_t tid)
{
    struct cpu_state state;
    if (!cpu_read((pid_t)tid, &state) || !span_holds(code, state.pc))
        return false;
    switch (state.call) {
    case CPU_NO_CALL:
    case SYS_brk:
    case SYS_madvise:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_mremap:
    case SYS_munmap:
        return true;
    case SYS_futex:
        return awaits_free_lock(space, &state);
    default:
        return false;
    }
}

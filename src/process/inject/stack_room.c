#include "process/inject/stack_room.h"

#include "process/procfs/proc_file.h"

#include <string.h>
#include <unistd.h>

#define LIMIT_ROW "Max stack size"

enum { STACK_NEEDED = 48 << 10, DESCRIPTOR_REACH = 2 << 10 };

/* The main thread's mapping grows, as far as its limit. */
static bool may_grow_to(uint32_t pid, uint64_t size)
{
    g_autofree char *limits = proc_load(pid, "limits");
    const char *row = limits ? strstr(limits, LIMIT_ROW) : NULL;
    /* "unlimited" reads as zero. */
    uint64_t limit = row ? g_ascii_strtoull(row + strlen(LIMIT_ROW), NULL, 10) : 0;
    return !limit || size + (uint64_t)getpagesize() <= limit;
}

/* Stacks without guards may share a mapping. The descriptor, which lies on one side of the thread
 * pointer, has its own stack's start and size, in a place that varies with glibc. */
static uint64_t find_bottom(const struct target *target, const struct cpu_state *state,
                            const struct smaps_area *area)
{
    uint64_t words[2 * DESCRIPTOR_REACH / sizeof(uint64_t)] = {0}, bottom = area->start;
    target_read(target, state->thread_pointer - DESCRIPTOR_REACH, words, sizeof words);
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(words); i++) {
        uint64_t start = words[i], size = words[i + 1];
        if (start > bottom && start <= state->sp && size > state->thread_pointer - start &&
            size <= area->end - start)
            bottom = start;
    }
    return bottom;
}

bool stack_has_room(const struct target *target, const struct cpu_state *state)
{
    const struct smaps_area *area = address_space_area(&target->space, state->sp);
    if (g_str_equal(area->name, "[stack]"))
        return may_grow_to(target->pid, area->end - state->sp + STACK_NEEDED);
    /* glibc keeps a thread's descriptor at its stack's top. */
    uint64_t lowest = state->sp - STACK_NEEDED;
    return state->thread_pointer > state->sp && state->thread_pointer < area->end &&
           find_bottom(target, state, area) <= lowest &&
           address_space_stack_bottom(&target->space, state->sp, lowest) <= lowest;
}

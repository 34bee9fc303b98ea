#include "scan/hold/signal_room.h"

#include "scan/shadow_copy.h"

#include <sys/auxv.h>

enum {
    MOST_THREADS = 1 << 22,
    /* The kernel's figure may count matrix registers, whose users must have a large stack. */
    LARGEST_USUAL_FRAME = 5120,
    HANDLER_DEPTH = 1024,
};

GHashTable *signal_stacks_read(const struct address_space *space,
                               const struct held_process *process)
{
    GHashTable *stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct held_signal_stack entry = {0};
    address_space_read(space, process->signal_stacks_at, &entry.next, sizeof entry.next);
    for (int i = 0; i < MOST_THREADS && entry.next; i++) {
        address_space_read(space, entry.next, &entry, sizeof entry);
        if (!entry.tid || entry.range.start >= entry.range.end)
            continue;
        struct span *span = g_new(struct span, 1);
        *span = (struct span){entry.range.start, entry.range.end};
        g_hash_table_insert(stacks, GSIZE_TO_POINTER(entry.tid), span);
    }
    return stacks;
}

static uint64_t room_needed(void)
{
    uint64_t frame = getauxval(AT_MINSIGSTKSZ);
    return (frame ? MIN(frame, LARGEST_USUAL_FRAME) : LARGEST_USUAL_FRAME) + HANDLER_DEPTH;
}

/* A module's data, or the zeroed part after that. Nothing shows where a stack ends there. */
static bool holds_variables(const struct address_space *space, const struct smaps_area *area)
{
    const struct smaps_area *before = address_space_area(space, area->start - 1);
    const struct smaps_area *file = area->inode || *area->name ? area : before;
    return file->inode && file->writable && !file->shared;
}

bool signal_has_room(const struct address_space *space, const struct held_process *process,
                     const struct span *signal_stack, uint64_t sp)
{
    uint64_t needed = room_needed();
    if (signal_stack)
        return (span_holds(*signal_stack, sp) ? sp : signal_stack->end) - signal_stack->start >=
               needed;
    /* A thread that is seen to change stacks is lent a signal stack. */
    const struct smaps_area *area = address_space_area(space, sp);
    if (!area->end || g_str_equal(area->name, "[stack]"))
        return true;
    return sp - address_space_stack_bottom(space, sp, sp - needed) >= needed &&
           !holds_variables(space, area) &&
           !shadow_has_start_in(space, process, (struct span){sp - needed, sp});
}

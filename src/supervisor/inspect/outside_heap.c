#include "supervisor/inspect/outside_heap.h"

#include "base/units.h"

enum { LEAST_NOTABLE = 16 << 20, LARGEST_GUARD = 1 << 20, USUAL_STACK_SIZE = 8 << 20 };

/* gcore writes a stack's untouched pages too. Each has its thread's pointer on top, and one that is
 * kept for the next thread still has its guard. */
static uint64_t above_stacks(const struct smaps *map, guint index, GHashTable *tops)
{
    const struct smaps_area *area = smaps_area(map, index), *below = index ? area - 1 : NULL;
    bool is_guarded = below && below->end == area->start && !below->writable && !below->inode &&
                      below->end - below->start <= LARGEST_GUARD;
    uint64_t top = GPOINTER_TO_SIZE(g_hash_table_lookup(tops, area));
    return top ? top : area->start + (is_guarded ? USUAL_STACK_SIZE : 0);
}

/* The highest in each area, but for the first thread's, which is not on its stack. */
static GHashTable *find_stack_tops(const struct frozen_process *process)
{
    GHashTable *tops = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < process->threads->len; i++) {
        const struct frozen_thread *thread =
            &g_array_index(process->threads, struct frozen_thread, i);
        const struct smaps_area *area = address_space_area(&process->space, thread->thread_pointer);
        if (thread->tid != process->pid &&
            thread->thread_pointer > GPOINTER_TO_SIZE(g_hash_table_lookup(tops, area)))
            g_hash_table_insert(tops, (gpointer)area, GSIZE_TO_POINTER(thread->thread_pointer));
    }
    return tops;
}

static uint64_t touched_bytes(const struct address_space *space, struct span span)
{
    uint64_t bytes = 0;
    g_autoptr(GArray) parts = address_space_pages(space, span, PAGES_TOUCHED);
    for (guint i = 0; i < parts->len; i++)
        bytes += span_overlap(g_array_index(parts, struct span, i), span);
    return bytes;
}

static uint64_t measure(const struct frozen_process *process, const struct heap_walk *walk)
{
    const struct smaps *map = &process->space.map;
    g_autoptr(GHashTable) tops = find_stack_tops(process);
    g_autoptr(GArray) rest = heap_walk_list_rest(walk);
    uint64_t bytes = 0;
    for (guint i = 0, next = 0; i < map->areas->len; i++) {
        const struct smaps_area *area = smaps_area(map, i);
        if (area->inode || area->shared || !area->writable || g_str_equal(area->name, "[stack]"))
            continue;
        struct span span = {above_stacks(map, i, tops), area->end};
        for (; next < rest->len; next++) {
            struct span gap = g_array_index(rest, struct span, next);
            if (span_overlap(gap, span))
                bytes += touched_bytes(&process->space, span_within(gap, span));
            if (gap.end > area->end)
                break;
        }
    }
    return bytes;
}

void outside_heap_note(struct frozen_process *process, const struct heap_walk *walk)
{
    uint64_t bytes = measure(process, walk);
    bool is_core = !process->space.pid; /* It may hold pages that were never touched. */
    if (bytes >= MAX(LEAST_NOTABLE, walk->live_bytes / 2))
        g_ptr_array_add(process->notes,
                        g_strdup_printf("%s %s is outside glibc's heap: in globals, or mapped "
                                        "by the program, its runtime or another allocator; "
                                        "heapledger run says by which code",
                                        is_core ? "up to another" : "another",
                                        units_size(bytes).text));
}

#include "scan/roots/thread_roots.h"

#include "scan/roots/musl_roots.h"

enum {
    WORD = sizeof(uint64_t),
    MOST_THREADS = 1 << 22,
    DEEPEST_DEAD_STACK = 64 << 10,
    /* Words alike in a row: a long run was never used, but a short one may be a frame's array. */
    LONG_RUN = 1024,
    SHORT_RUN = 32,
    MOST_SHORT_RUNS = 4, /* More are taken for a row of small stacks. */
};

static struct span span_of(struct hold_range range)
{
    return (struct span){range.start, range.end};
}

static struct span span_of_area(const struct smaps_area *area)
{
    return (struct span){area->start, area->end};
}

static const struct still_thread *thread_at(const GArray *threads, guint index)
{
    return &g_array_index(threads, struct still_thread, index);
}

/* The coroutine's or signal's stack that the thread runs on, if its bounds are known. */
static struct span other_stack(const struct held_thread *thread)
{
    if (span_holds(span_of(thread->signal_stack), thread->sp))
        return span_of(thread->signal_stack);
    return span_holds(span_of(thread->coroutine_stack), thread->sp)
               ? span_of(thread->coroutine_stack)
               : (struct span){0};
}

/* How far down from `top` a stack of unknown bounds has been used, or `top` if that is unclear. */
static uint64_t high_water_mark(const struct address_space *space, uint64_t top)
{
    uint64_t start = address_space_stack_bottom(space, top, top - DEEPEST_DEAD_STACK);
    size_t count = start ? MIN(top - start, DEEPEST_DEAD_STACK) / WORD : 0;
    uint64_t bottom = top / WORD * WORD - count * WORD;
    g_autofree uint64_t *words = g_new(uint64_t, count + 1);
    address_space_read_touched(space, bottom, words, count * WORD);
    uint64_t mark = top;
    for (size_t i = count, alike = 0, runs = 0; i > 1 && runs <= MOST_SHORT_RUNS; i--) {
        alike = words[i - 1] == words[i - 2] ? alike + 1 : 0;
        if (alike == LONG_RUN)
            return bottom + i * WORD;
        if (alike == SHORT_RUN && runs++ == 0)
            mark = bottom + i * WORD;
    }
    return mark;
}

static void add_dead(GArray *spans, const struct held_thread *thread, struct span dead)
{
    struct span around[] = {span_within(dead, (struct span){0, thread->vectors.start}),
                            span_within(dead, (struct span){thread->vectors.end, UINT64_MAX})};
    g_array_append_vals(spans, around, G_N_ELEMENTS(around));
}

void thread_roots_blank_dead_stacks(struct address_space *space, const GArray *threads,
                                    bool blocks_were_cleared)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (guint i = 0; i < threads->len; i++) {
        const struct held_thread *thread = &thread_at(threads, i)->state;
        if (!thread_at(threads, i)->is_held)
            continue;
        struct span dead = {other_stack(thread).start, thread->stack_start};
        if (!dead.start) {
            dead.start = thread->leftovers.end == dead.end ? thread->leftovers.start : dead.end;
            if (blocks_were_cleared)
                dead.start = high_water_mark(space, dead.start);
        }
        add_dead(spans, thread, dead);
        add_dead(spans, thread, span_of(thread->recorder));
        if (!span_holds(span_of(thread->signal_stack), thread->sp))
            add_dead(spans, thread, span_of(thread->signal_stack));
    }
    address_space_blank(space, spans);
}

/* Until typing has taken it, a thread's root has the thread's number, from one, as its line. */
static void end_root(struct pointers *pointers, const struct root_sources *sources,
                     enum holder_kind kind, const char *name, uint32_t line)
{
    graph_end_root(pointers->graph, (struct holder){.kind = kind,
                                                    .name = profile_intern(sources->profile, name),
                                                    .line = line});
}

static const char *name_of(const struct pointers *pointers, const struct still_thread *thread)
{
    return thread->state.tid == pointers->space->pid ? "main" : thread->name;
}

static void link_around(struct pointers *pointers, struct span span, struct span hole)
{
    pointers_link(pointers, span_within(span, (struct span){0, hole.start}));
    pointers_link(pointers, span_within(span, (struct span){hole.end, UINT64_MAX}));
}

/* Their descriptors keep what they returned. What they were started with is no longer theirs. */
static void add_unjoined(struct pointers *pointers, const struct root_sources *sources)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sources->threads->len; i++)
        g_hash_table_add(seen, GSIZE_TO_POINTER(thread_at(sources->threads, i)->state.descriptor));
    const struct held_thread_list *list = &sources->process->threads;
    uint64_t link = list->head;
    for (int i = 0; i < MOST_THREADS && link; i++) {
        if (!address_space_read(pointers->space, link, &link, sizeof link) || link == list->head)
            break;
        uint64_t descriptor = link - list->link_offset;
        uint64_t argument = descriptor + list->argument_offset;
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(descriptor)))
            link_around(pointers, (struct span){descriptor, descriptor + list->descriptor_size},
                        (struct span){argument, argument + WORD});
    }
    musl_roots_link_unjoined(pointers, sources);
    end_root(pointers, sources, HOLDER_THREAD_LOCAL, "(not joined)", 0);
}

/* Less the allocators' part, where jemalloc keeps keys that look like pointers into large blocks.
 */
static void link_storage(struct pointers *pointers, const struct held_process *process,
                         const struct held_thread *thread)
{
    for (struct span rest = span_of(thread->storage); rest.start < rest.end;) {
        struct span hole = {rest.end, rest.end};
        for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS; i++) {
            struct hold_range own = process->allocator_storage[i];
            struct span part = {thread->descriptor + own.start, thread->descriptor + own.end};
            if (part.start < part.end && part.start >= rest.start && part.start < hole.start)
                hole = part;
        }
        pointers_link(pointers, (struct span){rest.start, hole.start});
        rest.start = (hole.end + WORD - 1) / WORD * WORD;
    }
}

void thread_roots_add_storage(struct pointers *pointers, const struct root_sources *sources)
{
    for (guint i = 0; i < sources->threads->len; i++) {
        const struct still_thread *thread = thread_at(sources->threads, i);
        link_storage(pointers, sources->process, &thread->state);
        end_root(pointers, sources, HOLDER_THREAD_LOCAL, name_of(pointers, thread), i + 1);
    }
    add_unjoined(pointers, sources);
}

/* glibc puts a thread's storage at the top of its stack, except for the first thread's. */
static struct span own_stack(const struct pointers *pointers, const struct held_process *process,
                             const struct held_thread *thread)
{
    if (!thread->descriptor)
        return span_of_area(address_space_area(pointers->space, thread->sp));
    if (thread->descriptor == process->main_descriptor)
        return span_of_area(address_space_area(pointers->space, process->main_stack));
    if (thread->stack.end)
        return span_of(thread->stack);
    struct span stack = {address_space_area(pointers->space, thread->storage.start)->start,
                         thread->storage.start};
    uint32_t block = block_table_find(pointers->blocks, stack.end);
    if (block != NO_BLOCK)
        stack.start = pointers->blocks->starts[block];
    return stack;
}

static void link_stack(struct pointers *pointers, const struct held_process *process,
                       const struct held_thread *thread)
{
    struct span stack = own_stack(pointers, process, thread);
    /* On another stack, which may be a local array, there is no telling how much of its own is in
     * use. */
    if (span_holds(stack, thread->sp) && !other_stack(thread).end)
        stack.start = MAX(stack.start, thread->stack_start);
    /* One area may hold the stacks of many threads. */
    if (thread->descriptor && stack.start < stack.end)
        stack.start = MAX(stack.start,
                          address_space_stack_bottom(pointers->space, stack.end - 1, stack.start));
    pointers_link(pointers, stack);
    pointers_link(pointers, span_of(thread->vectors));
    pointers_link_value(pointers, thread->sp);
    pointers_link_value(pointers, thread->signal_stack.start);
    for (size_t i = 0; i < HOLD_REGISTERS; i++)
        pointers_link_value(pointers, thread->registers[i]);
}

void thread_roots_add_stacks(struct pointers *pointers, const struct root_sources *sources)
{
    for (guint i = 0; i < sources->threads->len; i++) {
        const struct still_thread *thread = thread_at(sources->threads, i);
        link_stack(pointers, sources->process, &thread->state);
        for (guint j = 0; thread->registers && j < thread->registers->len; j++)
            pointers_link_value(pointers, g_array_index(thread->registers, uint64_t, j));
        end_root(pointers, sources, HOLDER_STACK, name_of(pointers, thread), i + 1);
    }
    /* setenv() stores into the array that lies above the first thread's frames, and outlives it. */
    uint64_t start = sources->process->main_stack;
    pointers_link(pointers, (struct span){start, address_space_area(pointers->space, start)->end});
    end_root(pointers, sources, HOLDER_STACK, "main", 0);
}

#include "scan/roots.h"

#include "ledger/layout.h"

enum { MOST_FORKS = 4096, MOST_MAPPINGS = 1 << 24 };

static struct span span_of(struct hold_range range)
{
    return (struct span){range.start, range.end};
}

static struct span span_of_area(const struct smaps_area *area)
{
    return (struct span){area->start, area->end};
}

static void end_thread_root(struct pointers *pointers, const struct root_sources *sources,
                            const struct still_thread *thread, enum holder_kind kind)
{
    const char *name = thread->state.tid == pointers->space->pid ? "main" : thread->name;
    graph_end_root(pointers->graph,
                   (struct holder){.kind = kind, .name = profile_intern(sources->profile, name)});
}

static void link_storage(struct pointers *pointers, const struct held_thread *thread)
{
    struct span storage = span_of(thread->storage);
    pointers_link(pointers, span_within(storage, (struct span){0, thread->recorder.start}));
    pointers_link(pointers, span_within(storage, (struct span){thread->recorder.end, UINT64_MAX}));
}

static bool is_on_main_stack(const struct root_sources *sources, const struct held_thread *thread)
{
    return thread->descriptor && thread->descriptor == sources->process->main_descriptor;
}

/* glibc puts a thread's storage at the top of its stack, except for the first thread's. */
static struct span own_stack(const struct pointers *pointers, const struct root_sources *sources,
                             const struct held_thread *thread)
{
    if (is_on_main_stack(sources, thread))
        return span_of_area(address_space_area(pointers->space, sources->process->main_stack));
    if (!thread->descriptor)
        return span_of_area(address_space_area(pointers->space, thread->sp));
    struct span stack = {address_space_area(pointers->space, thread->storage.start)->start,
                         thread->storage.start};
    uint32_t block = block_table_find(pointers->blocks, stack.end);
    if (block != NO_BLOCK)
        stack.start = pointers->blocks->starts[block];
    return stack;
}

static void link_stack(struct pointers *pointers, const struct root_sources *sources,
                       const struct held_thread *thread)
{
    struct span stack = own_stack(pointers, sources, thread);
    /* On a coroutine's or a signal's stack, which is a block, a mapping or a variable and so is
     * scanned as that, there is no telling how much of the thread's own is in use. */
    if (span_holds(stack, thread->sp))
        stack.start = MAX(stack.start, thread->stack_start);
    pointers_link(pointers, stack);
    pointers_link(pointers, span_of(thread->vectors));
    pointers_link_value(pointers, thread->sp);
    for (size_t i = 0; i < HOLD_REGISTERS; i++)
        pointers_link_value(pointers, thread->registers[i]);
}

static void add_threads(struct pointers *pointers, const struct root_sources *sources,
                        enum holder_kind kind)
{
    for (guint i = 0; i < sources->threads->len; i++) {
        const struct still_thread *thread =
            &g_array_index(sources->threads, struct still_thread, i);
        if (kind == HOLDER_STACK)
            link_stack(pointers, sources, &thread->state);
        else
            link_storage(pointers, &thread->state);
        end_thread_root(pointers, sources, thread, kind);
    }
}

/* setenv() stores into the array that lies above the first thread's frames, and outlives it. */
static void add_environment(struct pointers *pointers, const struct root_sources *sources)
{
    uint64_t start = sources->process->main_stack;
    pointers_link(pointers, (struct span){start, address_space_area(pointers->space, start)->end});
    graph_end_root(
        pointers->graph,
        (struct holder){.kind = HOLDER_STACK, .name = profile_intern(sources->profile, "main")});
}

static void read_mappings(const struct address_space *space, const struct held_process *process,
                          GArray *spans)
{
    uint64_t array = 0;
    uint32_t last = 0;
    address_space_read(space, process->mappings_at, &array, sizeof array);
    address_space_read(space, process->last_mapping_at, &last, sizeof last);
    size_t count = MIN(last, MOST_MAPPINGS) + 1;
    g_autofree struct ledger_mapping *mappings = g_new(struct ledger_mapping, count);
    address_space_read(space, array, mappings, count * sizeof *mappings);
    for (size_t i = 0; i < count; i++) {
        struct span span = {mappings[i].start, mappings[i].end};
        if (span.start < span.end)
            g_array_append_val(spans, span);
    }
}

static gint compare_starts(gconstpointer first, gconstpointer second)
{
    const struct span *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

/* A forked child also has those of its ancestors. */
static GArray *list_mappings(const struct address_space *space, const struct root_sources *sources)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    if (sources->has_unknown_blocks)
        return g_array_append_vals(spans, &(struct span){0, UINT64_MAX}, 1);
    struct held_process process = *sources->process;
    for (int i = 0; i < MOST_FORKS; i++) {
        read_mappings(space, &process, spans);
        if (!process.parent || !address_space_read(space, process.parent, &process, sizeof process))
            break;
    }
    g_array_sort(spans, compare_starts);
    return spans;
}

/* Reading a device has effects, and reading a whole database takes long. */
static bool may_hold_pointers(const struct smaps_area *area, const struct root_sources *sources)
{
    if (g_str_equal(area->name, "[stack]") || g_str_has_prefix(area->name, "[v"))
        return false;
    if (!area->inode)
        return area->readable;
    bool is_memory = g_str_has_prefix(area->name, "/dev/zero") ||
                     g_str_has_prefix(area->name, "/memfd:") ||
                     g_str_has_prefix(area->name, "/anon_hugepage");
    return area->writable && (is_memory || (!area->shared && !sources->has_unknown_blocks &&
                                            !g_str_has_prefix(area->name, "/dev/")));
}

static void add_mappings(struct pointers *pointers, const struct root_sources *sources)
{
    g_autoptr(GArray) spans = list_mappings(pointers->space, sources);
    const GArray *areas = pointers->space->map.areas;
    uint64_t done = 0;
    for (guint i = 0, next = 0; i < areas->len; i++) {
        const struct smaps_area *area = &g_array_index(areas, struct smaps_area, i);
        for (; next < spans->len; next++) {
            struct span span = g_array_index(spans, struct span, next);
            struct span part = span_within(span, (struct span){MAX(done, area->start), area->end});
            if (part.start < part.end && may_hold_pointers(area, sources))
                pointers_link_between_blocks(pointers, part);
            if (span.end > area->end) {
                done = span.start < area->end ? area->end : done;
                break;
            }
            done = MAX(done, span.end);
        }
    }
    /* As one root: an arena of objects is spread over many. */
    graph_end_root(pointers->graph, (struct holder){.kind = HOLDER_MAPPING});
}

static void add_unjudged(struct pointers *pointers, const struct root_sources *sources,
                         enum holder_kind kind)
{
    const struct block_table *blocks = pointers->blocks;
    for (uint32_t block = 0; block < blocks->count; block++)
        if (kind == HOLDER_UNBOOKED ? !blocks->sites[block]
                                    : sources->runtime_sites[blocks->sites[block]])
            graph_add_edge(pointers->graph, block);
    graph_end_root(pointers->graph, (struct holder){.kind = kind});
}

void roots_add(struct pointers *pointers, const struct root_sources *sources)
{
    add_threads(pointers, sources, HOLDER_THREAD_LOCAL);
    add_threads(pointers, sources, HOLDER_STACK);
    add_mappings(pointers, sources);
    add_environment(pointers, sources);
    add_unjudged(pointers, sources, HOLDER_RUNTIME);
    add_unjudged(pointers, sources, HOLDER_UNBOOKED);
}

#include "scan/roots/frozen_roots.h"

#include "base/text.h"

enum {
    WORD = sizeof(uint64_t),
    RED_ZONE = 128,
    /* glibc's struct pthread is a little smaller. What these miss is still a root, as a mapping. */
    DESCRIPTOR_SIZE = 2560,
    MOST_TLS_MODULES = 256,
    LARGEST_STORAGE = 64 << 20,
};

/* It lies above the thread pointer on x86-64, and below it on AArch64. Static TLS is opposite. */
static struct span descriptor_of(const struct frozen_process *frozen, uint64_t pointer)
{
    struct span span = frozen->machine == EM_X86_64
                           ? (struct span){pointer, pointer + DESCRIPTOR_SIZE}
                           : (struct span){pointer - DESCRIPTOR_SIZE, pointer};
    const struct smaps_area *area = address_space_area(&frozen->space, pointer);
    return span_within(span, (struct span){area->start, area->end});
}

/* The descriptor has the start and size of the memory that it lies at the top of, with the stack
 * below. Only the first thread's does not. */
static struct span find_stack_block(const struct frozen_process *frozen, uint64_t pointer)
{
    struct span descriptor = descriptor_of(frozen, pointer);
    uint64_t words[DESCRIPTOR_SIZE / WORD] = {0};
    if (descriptor.start < descriptor.end)
        address_space_read(&frozen->space, descriptor.start, words,
                           descriptor.end - descriptor.start);
    uint64_t reach = frozen->machine == EM_X86_64 ? 4 * DESCRIPTOR_SIZE : LARGEST_STORAGE;
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(words); i++) {
        struct span block = {words[i], words[i] + words[i + 1]};
        if (span_holds(block, pointer) && block.end - pointer < reach &&
            words[i + 1] > DESCRIPTOR_SIZE && words[i + 1] < words[i] &&
            block.end <= address_space_area(&frozen->space, pointer)->end)
            return block;
    }
    return (struct span){0};
}

/* The thread's vector has an entry for each module with TLS, which is static unless it names a
 * block to free. */
static struct span find_storage(const struct frozen_process *frozen, uint64_t pointer)
{
    struct span storage = descriptor_of(frozen, pointer);
    const struct smaps_area *area = address_space_area(&frozen->space, pointer);
    struct {
        uint64_t address, to_free;
    } entries[MOST_TLS_MODULES];
    uint64_t vector = 0, count = 0;
    address_space_read(&frozen->space, pointer + (frozen->machine == EM_X86_64 ? WORD : 0), &vector,
                       sizeof vector);
    address_space_read(&frozen->space, vector - sizeof *entries, &count, sizeof count);
    count = MIN(count, MOST_TLS_MODULES);
    address_space_read(&frozen->space, vector + sizeof *entries, entries, count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = entries[i].address;
        if (!entries[i].to_free && span_holds((struct span){area->start, area->end}, address))
            storage = (struct span){MIN(storage.start, address), MAX(storage.end, address)};
    }
    return storage;
}

static struct still_thread describe_thread(const struct frozen_process *frozen,
                                           const struct frozen_thread *thread)
{
    struct still_thread still = {.state = {thread->tid, thread->sp, thread->sp - RED_ZONE,
                                           .descriptor = thread->thread_pointer, .pc = thread->pc},
                                 .inner_tid = thread->inner_tid,
                                 .is_held = thread->is_held,
                                 .registers = thread->registers};
    memcpy(still.state.registers, thread->numbered, sizeof still.state.registers);
    if (thread->tid == frozen->pid || *thread->name)
        g_strlcpy(still.name, thread->tid == frozen->pid ? "main" : thread->name,
                  sizeof still.name);
    else
        g_snprintf(still.name, sizeof still.name, "%u", thread->tid);
    if (!thread->thread_pointer)
        return still;
    struct span storage = find_storage(frozen, thread->thread_pointer);
    struct span stack = find_stack_block(frozen, thread->thread_pointer);
    if (stack.end) {
        storage = span_within(storage, stack);
        stack.end = storage.start;
    } else if (thread->tid == frozen->pid) {
        const struct smaps_area *area =
            address_space_area(&frozen->space, frozen_auxv(frozen, AT_RANDOM));
        stack = (struct span){area->start, area->end};
    }
    still.state.storage = (struct hold_range){storage.start, storage.end};
    /* A stack of unknown bounds is scanned as the block or the mapping that it lies in. */
    still.state.stack = stack.end ? (struct hold_range){stack.start, stack.end}
                                  : (struct hold_range){thread->sp, thread->sp};
    return still;
}

GArray *frozen_roots_describe(const struct frozen_process *frozen, struct held_process *process)
{
    process->loader = frozen_auxv(frozen, AT_BASE);
    for (guint i = 0; i < frozen->modules->len; i++) {
        const struct frozen_module *module =
            &g_array_index(frozen->modules, struct frozen_module, i);
        const char *name = text_basename(module->path);
        if (g_str_has_prefix(name, "libc.so.") || g_str_has_prefix(name, "libc-2."))
            process->libc = module->span.start;
    }
    const struct smaps_area *stack =
        address_space_area(&frozen->space, frozen_auxv(frozen, AT_RANDOM));
    process->main_stack = stack->start;
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct still_thread));
    for (guint i = 0; i < frozen->threads->len; i++) {
        const struct frozen_thread *thread =
            &g_array_index(frozen->threads, struct frozen_thread, i);
        struct still_thread still = describe_thread(frozen, thread);
        g_array_append_val(threads, still);
        if (span_holds((struct span){stack->start, stack->end}, thread->sp))
            process->main_stack = frozen->main_stack ?: thread->sp;
    }
    return threads;
}

void frozen_roots_add_dead_stacks(const GArray *threads, GArray *spans)
{
    for (guint i = 0; i < threads->len; i++) {
        const struct held_thread *thread = &g_array_index(threads, struct still_thread, i).state;
        if (span_holds((struct span){thread->stack.start, thread->stack.end}, thread->sp))
            g_array_append_vals(spans, &(struct span){thread->stack.start, thread->stack_start}, 1);
    }
}

#include "scan/hold/musl_threads.h"

bool musl_threads_read(const struct address_space *space, uint64_t address,
                       struct musl_thread *thread)
{
    return address_space_read(space, address, thread, sizeof *thread) && thread->self == address;
}

GHashTable *musl_threads_stacks(const struct address_space *space, uint64_t first)
{
    GHashTable *ends = g_hash_table_new(NULL, NULL);
    struct musl_thread thread = {.next = first};
    /* The list is a ring, so a stack comes again. */
    while (musl_threads_read(space, thread.next, &thread) &&
           g_hash_table_insert(ends, GSIZE_TO_POINTER(thread.stack_end - thread.stack_size),
                               GSIZE_TO_POINTER(thread.map_start + thread.map_size))) {
    }
    return ends;
}

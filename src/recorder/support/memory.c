#include "recorder/support/memory.h"

#include "recorder/support/os.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define REGION_ABOVE (16UL << 30)

/* Both are relaxed: they are hints, and order nothing. */
static _Atomic size_t placed_bytes;
static atomic_bool program_locks_memory;

/* The kernel fills downwards from the libraries; this is 128 GiB further down on x86-64. */
static uintptr_t region_start(void)
{
    uintptr_t here = (uintptr_t)&placed_bytes;
    uintptr_t start = (here - here / 1024) & -(1UL << 30);
    /* Valgrind loads libraries at the bottom, and fills upwards. */
    return start ? start : REGION_ABOVE;
}

void memory_describe(struct ledger_addresses *addresses)
{
    addresses->region = region_start();
    addresses->region_size = (uintptr_t)&placed_bytes;
}

static void *map_apart(size_t size, int protection)
{
    uintptr_t here = (uintptr_t)&placed_bytes, base = region_start();
    size = os_round_to_pages(size);
    size_t offset = atomic_fetch_add_explicit(&placed_bytes, size, memory_order_relaxed);
    /* Released places are not reused, so the count wraps before it leads up to the stack. */
    uintptr_t hint = base + offset % (here - base);
    long result =
        os_call(mmap, hint, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!os_failed(result)) {
        /* The shadow and the tables are sparse, and one word would make 2 MiB of them resident. */
        os_call(madvise, result, size, MADV_NOHUGEPAGE);
        return (void *)result;
    }
    /* Under RLIMIT_AS every allocation may fail here, which would soon use up the distance. */
    size_t end = offset + size;
    atomic_compare_exchange_strong(&placed_bytes, &end, offset);
    return NULL;
}

void *memory_create(size_t size)
{
    if (!atomic_load_explicit(&program_locks_memory, memory_order_relaxed))
        return map_apart(size, PROT_READ | PROT_WRITE);

    /* The kernel does not fill a locked mapping while it is inaccessible. */
    void *memory = map_apart(size, PROT_NONE);
    if (!memory)
        return NULL;
    os_call(munlock, memory, size);
    if (os_call(mprotect, memory, size, PROT_READ | PROT_WRITE) == 0)
        return memory;
    memory_destroy(memory, size);
    return NULL;
}

void *memory_create_filled(size_t size)
{
    void *memory = memory_create(size);
    if (memory)
        memory_prefault(memory, size);
    return memory;
}

void memory_prefault(void *memory, size_t size)
{
    os_call(madvise, memory, size, MADV_POPULATE_WRITE);
}

void memory_destroy(void *memory, size_t size)
{
    if (memory)
        os_call(munmap, memory, size);
}

void memory_blank(void *memory, size_t size)
{
    os_call(mmap, memory, size, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void *memory_grow(void *memory, size_t size, size_t new_size)
{
    if (!memory)
        return memory_create(new_size);
    void *target = map_apart(new_size, PROT_NONE);
    /* A failed move may have unmapped the target, which is then no longer ours to unmap. */
    if (!target ||
        os_failed(os_call(mremap, memory, os_round_to_pages(size), os_round_to_pages(new_size),
                          MREMAP_MAYMOVE | MREMAP_FIXED, target)))
        return NULL;
    return target;
}

bool memory_reserve(void *array, size_t *capacity, size_t count, size_t entry_size)
{
    if (count <= *capacity)
        return true;
    size_t new_size =
        os_round_to_pages((count > 2 * *capacity ? count : 2 * *capacity) * entry_size);
    void *entries;
    memcpy(&entries, array, sizeof entries);
    entries = memory_grow(entries, *capacity * entry_size, new_size);
    if (!entries)
        return false;
    memcpy(array, &entries, sizeof entries);
    *capacity = new_size / entry_size;
    return true;
}

void memory_keep_unlocked(void)
{
    atomic_store_explicit(&program_locks_memory, true, memory_order_relaxed);
}

void *memory_create_once(void *_Atomic *pointer, size_t size)
{
    void *existing = atomic_load(pointer);
    if (existing)
        return existing;
    void *created = memory_create(size);
    if (!created || atomic_compare_exchange_strong(pointer, &existing, created))
        return created;
    memory_destroy(created, size);
    return existing;
}

/* mmap, its relatives and the program break. glibc's own uses of them do not come through here. */
#include "recorder/blocks.h"
#include "recorder/hooks/next.h"
#include "recorder/mappings.h"
#include "recorder/memory.h"
#include "recorder/os.h"

#include <stdarg.h>

enum { DONT_UNMAP = 4 }; /* MREMAP_DONTUNMAP, which older headers lack. */

static struct range allocators[4];
static size_t allocator_count;

void mapping_hooks_ignore(const struct link_map *allocator)
{
    struct loaded_module module;
    if (allocator_count < COUNT_OF(allocators) && loaded_describe(allocator, &module))
        allocators[allocator_count++] = module.range;
}

static ALWAYS_INLINE bool called_by_program(void)
{
    uintptr_t caller = arch_strip_return_address((uintptr_t)__builtin_return_address(0));
    for (size_t i = 0; i < allocator_count; i++)
        if (range_holds(allocators[i], caller))
            return false;
    return true;
}

static struct range pages_of(const void *start, size_t size)
{
    return (struct range){(uintptr_t)start, (uintptr_t)start + os_round_to_pages(size)};
}

static enum ledger_call mmap_call(int protection, int flags)
{
    if (!(flags & MAP_ANONYMOUS))
        return LEDGER_CALL_MMAP_FILE;
    return protection == PROT_NONE ? LEDGER_CALL_MMAP_RESERVE : LEDGER_CALL_MMAP;
}

EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *memory = NEXT(mmap)(hint, size, protection, flags, fd, offset);
    if (memory != MAP_FAILED && called_by_program())
        mappings_mapped(pages_of(memory, size), mmap_call(protection, flags), CALLER);
    return memory;
}

EXPORT __attribute__((alias("mmap"))) __typeof__(mmap64) mmap64;

EXPORT int munmap(void *memory, size_t size)
{
    uint64_t serial = mappings_serial();
    int result = NEXT(munmap)(memory, size);
    if (result == 0 && called_by_program())
        mappings_unmapped(pages_of(memory, size), serial);
    return result;
}

EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | DONT_UNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);

    uint64_t serial = mappings_serial();
    void *memory = NEXT(mremap)(old, old_size, size, flags, target);
    if (memory == MAP_FAILED || !called_by_program())
        return memory;
    if (!(flags & DONT_UNMAP))
        mappings_unmapped(pages_of(old, old_size), serial);
    mappings_mapped(pages_of(memory, size), LEDGER_CALL_MREMAP, CALLER);
    return memory;
}

static ALWAYS_INLINE void book_break(uintptr_t old, uintptr_t now)
{
    if (now > old && called_by_program())
        mappings_mapped((struct range){old, now}, LEDGER_CALL_BRK, CALLER);
    else if (now < old && called_by_program())
        mappings_unmapped((struct range){now, old}, mappings_serial());
}

EXPORT void *sbrk(intptr_t change)
{
    void *old = NEXT(sbrk)(change);
    if (old != MAP_FAILED)
        book_break((uintptr_t)old, (uintptr_t)old + change);
    return old;
}

EXPORT int brk(void *end)
{
    uintptr_t old = (uintptr_t)NEXT(sbrk)(0);
    int result = NEXT(brk)(end);
    book_break(old, (uintptr_t)NEXT(sbrk)(0));
    return result;
}

EXPORT int mlockall(int flags)
{
    int result = NEXT(mlockall)(flags);
    if (result == 0 && flags & MCL_FUTURE)
        memory_keep_unlocked();
    return result;
}

/* mmap, its relatives and the program break. glibc's own uses of them do not come through here. */
#include "ledger/entry_shape.h"
#include "recorder/accounting/blocks.h"
#include "recorder/accounting/mappings.h"
#include "recorder/events/events.h"
#include "recorder/hooks/next.h"
#include "recorder/hooks/python.h"
#include "recorder/hooks/redirected.h"
#include "recorder/libc/libc.h"
#include "recorder/loader/allocator_code.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum { DONT_UNMAP = 4 }; /* MREMAP_DONTUNMAP, which older headers lack. */
enum { USUAL_HUGE_PAGE = 2 << 20 };

static ALWAYS_INLINE uintptr_t caller_pc(void)
{
    return arch_strip_return_address((uintptr_t)__builtin_return_address(0));
}

static ALWAYS_INLINE bool called_by_program(void)
{
    return !allocator_code_holds(caller_pc());
}

static ALWAYS_INLINE bool is_python_arena(void)
{
    return tls.muted && interpreter_holds(caller_pc());
}

/* These calls are rare and slow, so they bracket themselves even when no sink is connected. */
static ALWAYS_INLINE void begin_event(struct event *event)
{
    event->caller = (struct position){CALLER};
    event->ignored = !called_by_program();
    events_begin(event);
}

static void end_mapping_event(struct event *event, void *memory)
{
    event->failed = memory == MAP_FAILED;
    event->block = event->failed ? NULL : memory;
    events_end(event);
}

static struct range pages_of(const void *start, size_t size, size_t page)
{
    return (struct range){(uintptr_t)start, (uintptr_t)start + ((size + page - 1) & -page)};
}

/* The kernel refuses to resize part of a huge page, even to the size that it has. That finds the
 * size without /proc, and without the descriptor of a file. Few mappings need be asked about. */
static size_t page_size_at(const char *start, bool surely_huge)
{
    size_t small = os_page_size(), size = small;
    if (surely_huge || (uintptr_t)start % USUAL_HUGE_PAGE == 0)
        while (!((uintptr_t)start & size) &&
               os_call(mremap, start + size, small, small, MREMAP_MAYMOVE) == -EINVAL)
            size *= 2;
    /* Before Linux 5.16 it refuses nothing. */
    return surely_huge && size == small ? USUAL_HUGE_PAGE : size;
}

static enum ledger_call mmap_call(int protection, int flags)
{
    if (!(flags & MAP_ANONYMOUS))
        return LEDGER_CALL_MMAP_FILE;
    return protection == PROT_NONE ? LEDGER_CALL_MMAP_RESERVE : LEDGER_CALL_MMAP;
}

EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    struct event event = {mmap_call(protection, flags), .size = size,
                          .arguments = {(long)hint, protection, flags, fd, offset}};
    begin_event(&event);
    void *memory = next.mmap(hint, size, protection, flags, fd, offset);
    end_mapping_event(&event, memory);
    if (memory == MAP_FAILED || !called_by_program())
        return memory;
    if (is_python_arena()) {
        mappings_note_arena(pages_of(memory, size, os_page_size()), true, UINT64_MAX);
        return memory;
    }
    bool may_be_huge = active_ledger && (flags & MAP_HUGETLB || !(flags & MAP_ANONYMOUS));
    size_t page = may_be_huge ? page_size_at(memory, flags & MAP_HUGETLB) : os_page_size();
    mappings_mapped(pages_of(memory, size, page), event.call, CALLER);
    python_note_mapping(caller_pc());
    return memory;
}

EXPORT __attribute__((alias("mmap"))) __typeof__(mmap64) mmap64;

EXPORT int munmap(void *memory, size_t size)
{
    uint64_t serial = mappings_serial();
    struct event event = {LEDGER_EVENT_MUNMAP, .old = memory, .size = size};
    begin_event(&event);
    int result = next.munmap(memory, size);
    event.failed = result != 0;
    events_end(&event);
    if (result == 0 && is_python_arena())
        mappings_note_arena(pages_of(memory, size, os_page_size()), false, serial);
    else if (result == 0 && called_by_program())
        mappings_unmapped(pages_of(memory, size, os_page_size()), serial);
    return result;
}

EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | DONT_UNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);

    uint64_t serial = mappings_serial();
    struct event event = {LEDGER_CALL_MREMAP, .old = old, .size = size,
                          .old_size = flags & DONT_UNMAP ? 0 : old_size};
    begin_event(&event);
    void *memory = next.mremap(old, old_size, size, flags, target);
    end_mapping_event(&event, memory);
    if (memory == MAP_FAILED || !called_by_program())
        return memory;
    size_t page = page_size_at(memory, false);
    if (!(flags & DONT_UNMAP))
        mappings_unmapped(pages_of(old, old_size, page), serial);
    mappings_mapped(pages_of(memory, size, page), LEDGER_CALL_MREMAP, CALLER);
    return memory;
}

static ALWAYS_INLINE void book_break(uintptr_t old, uintptr_t now)
{
    struct event event =
        now > old ? (struct event){LEDGER_CALL_BRK, .block = (void *)old, .size = now - old}
                  : (struct event){LEDGER_CALL_BRK, .old = (void *)now, .old_size = old - now};
    if (now != old) {
        begin_event(&event);
        events_end(&event);
    }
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

static __typeof__(sbrk) *glibc_sbrk; /* As __sbrk, by which tcmalloc gets its memory. */

static void *hook_glibc_sbrk(intptr_t change)
{
    void *old = glibc_sbrk(change);
    if (old != MAP_FAILED)
        book_break((uintptr_t)old, (uintptr_t)old + change);
    return old;
}

void mapping_redirect(struct redirections *list)
{
    struct definition definition = dynamic_find("__sbrk", libc_first_module());
    glibc_sbrk = dynamic_address(definition);
    /* Otherwise it is another library's sbrk that calls it, and the hook has seen that call. */
    if (glibc_sbrk == next.sbrk)
        redirections_add(list, definition, hook_glibc_sbrk, true);
}

EXPORT int brk(void *end)
{
    /* In a static executable, sbrk's own call comes here. */
    if (!called_by_program() || !NEXT(sbrk))
        return NEXT(brk)(end);
    uintptr_t old = (uintptr_t)NEXT(sbrk)(0);
    int result = NEXT(brk)(end);
    book_break(old, (uintptr_t)NEXT(sbrk)(0));
    return result;
}

static const struct {
    void *hook, *next;
} stand_ins[] = {
    {mmap, &next.mmap}, {munmap, &next.munmap}, {mremap, &next.mremap}, {sbrk, &next.sbrk}};

void *mapping_hook_for(unsigned kind)
{
    return kind - ENTRY_MAPS < COUNT_OF(stand_ins) ? stand_ins[kind - ENTRY_MAPS].hook : NULL;
}

void mapping_forward_to(unsigned kind, void *original)
{
    memcpy(stand_ins[kind - ENTRY_MAPS].next, &original, sizeof original);
}

EXPORT int mlockall(int flags)
{
    struct event event = {LEDGER_EVENT_MLOCKALL, .arguments = {flags}};
    begin_event(&event);
    int result = next.mlockall(flags);
    event.failed = result != 0;
    if (result == 0 && flags & MCL_FUTURE)
        memory_keep_unlocked();
    events_end(&event);
    return result;
}

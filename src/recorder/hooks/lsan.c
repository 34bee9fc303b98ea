/* Programs declare these weak and call them if they are there. A sanitizer's own come next. */
#include "recorder/hooks/lsan.h"

#include "recorder/accounting/shadow.h"
#include "recorder/events/events.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/process.h"
#include "recorder/loader/symbol_file.h"
#include "recorder/support/memory.h"
#include "recorder/support/tls.h"

struct held_annotations lsan_annotations;
static size_t region_capacity;

#define PASS_ON(name, ...) (startup(), next.name ? next.name(__VA_ARGS__) : (void)0)

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names
EXPORT void __lsan_ignore_object(const void *address)
{
    PASS_ON(__lsan_ignore_object, address);
    shadow_ignore((const void *)shadow_enclosing(address));
}

EXPORT void __lsan_disable(void)
{
    PASS_ON(__lsan_disable);
    if (tls.events.lsan_disabled++ == 0)
        modes += MODE_LSAN_DISABLED;
}

EXPORT void __lsan_enable(void)
{
    PASS_ON(__lsan_enable);
    if (tls.events.lsan_disabled && --tls.events.lsan_disabled == 0)
        modes -= MODE_LSAN_DISABLED;
}

EXPORT void __lsan_register_root_region(const void *start, size_t size)
{
    PASS_ON(__lsan_register_root_region, start, size);
    struct held_annotations *all = &lsan_annotations;
    struct process *process = process_lock_current();
    if (!process)
        return;
    if (memory_reserve(&all->regions, &region_capacity, all->region_count + 1,
                       sizeof(struct hold_range)))
        ((struct hold_range *)all->regions)[all->region_count++] =
            (struct hold_range){(uintptr_t)start, (uintptr_t)start + size};
    else
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    process_unlock();
}

EXPORT void __lsan_unregister_root_region(const void *start, size_t size)
{
    PASS_ON(__lsan_unregister_root_region, start, size);
    if (!process_lock_current())
        return;
    struct hold_range *regions = (struct hold_range *)lsan_annotations.regions;
    for (size_t i = lsan_annotations.region_count; i-- > 0;) {
        if (regions[i].start == (uintptr_t)start && regions[i].end == (uintptr_t)start + size) {
            regions[i] = regions[--lsan_annotations.region_count];
            break;
        }
    }
    process_unlock();
}
// NOLINTEND(bugprone-reserved-identifier)

/* Like the sanitizer, it asks before the program's constructors. An executable that was linked
 * without one seldom exports the function, and only --leaks is worth reading its file for. */
__attribute__((constructor)) static void ask_for_suppressions(void)
{
    static const char name[] = "__lsan_default_suppressions";
    const struct ledger_header *header = startup();
    if (!header)
        return;
    const char *(*ask)(void) = dynamic_address(dynamic_find(name, libc_first_module()));
    if (!ask && header->options & LEDGER_OPTION_LEAKS)
        ask = symbol_file_find_function(name);
    lsan_annotations.suppressions = ask ? (uintptr_t)ask() : 0;
}

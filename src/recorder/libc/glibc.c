#include "recorder/libc/libc.h"
#include "recorder/loader/dynamic.h"
#include "recorder/scan/cancellable.h"

/* glibc exports the size from 2.34 on. Before, it was at most this. */
enum { OLD_DESCRIPTOR_SIZE = 2304 };

/* glibc describes its structs to debuggers: each member's bits, count and offset. */
static uint32_t member_offset(const struct link_map *libc, const char *name)
{
    const uint32_t *description = dynamic_address(dynamic_find_in(name, libc));
    return description ? description[2] : 0;
}

static struct libc_threads measure_threads(const struct link_map *libc)
{
    void (*measure)(size_t *, size_t *) =
        dynamic_address(dynamic_find("_dl_get_tls_static_info", libc_first_module()));
    size_t storage_size = 0, alignment;
    if (measure)
        measure(&storage_size, &alignment);
    const uint32_t *size = dynamic_address(dynamic_find_in("_thread_db_sizeof_pthread", libc));
    const char *loader = dynamic_address(dynamic_find("_rtld_global", libc_first_module()));
    uint32_t head = member_offset(libc, "_thread_db_rtld_global__dl_stack_used");
    const void *static_head = dynamic_address(dynamic_find_in("_dl_stack_used", libc));
    struct held_thread_list list = {
        .head = loader && head ? (uintptr_t)(loader + head) : (uintptr_t)static_head,
        .descriptor_size = size ? *size : OLD_DESCRIPTOR_SIZE,
        .link_offset = member_offset(libc, "_thread_db_pthread_list"),
        .argument_offset = member_offset(libc, "_thread_db_pthread_start_routine") + sizeof(void *),
    };
    return (struct libc_threads){list, storage_size};
}

/* pthread_atfork() and at_quick_exit() are linked into each module, with strong references to these
 * names, which musl lacks. */
// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern INTERNAL void *__dso_handle;
__attribute__((weak)) int __register_atfork(libc_handler *prepare, libc_handler *parent,
                                            libc_handler *child, void *module);
__attribute__((weak)) int __cxa_at_quick_exit(libc_handler *function, void *module);
int __cxa_atexit(void (*function)(void *), void *argument, void *module);
// NOLINTEND(bugprone-reserved-identifier)

static int add_fork_handlers(libc_handler *prepare, libc_handler *parent, libc_handler *child)
{
    return __register_atfork(prepare, parent, child, __dso_handle);
}

static int add_quick_exit_handler(libc_handler *function)
{
    return __cxa_at_quick_exit(function, __dso_handle);
}

/* With a module, it would run among the destructors. */
static int add_last_handler(void (*function)(void *))
{
    return __cxa_atexit(function, NULL, NULL);
}

static struct hold_range as_measured(void)
{
    return (struct hold_range){0};
}

/* glibc keeps no list of handlers. */
static void announce_handler(int number)
{
    (void)number;
}

const struct libc libc_glibc = {
    .mark = "gnu_get_libc_version",
    .measure_threads = measure_threads,
    .own_stack = as_measured,
    .own_storage = as_measured,
    .name_call = cancellable_name_call,
    .announce_handler = announce_handler,
    .at_fork = add_fork_handlers,
    .at_quick_exit = add_quick_exit_handler,
    .after_destructors = add_last_handler,
};

/* Calls that outdate what threads have cached: renaming a thread, and unloading a library. And
 * starting a thread, with which glibc takes back the signal that holds threads. */
#include "recorder/hooks/notices.h"

#include "arch.h"
#include "recorder/accounting/shadow.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/process.h"
#include "recorder/lifecycle/thread.h"
#include "recorder/scan/hold.h"
#include "recorder/support/clock.h"

#include <stdarg.h>
#include <sys/syscall.h>

struct lookup {
    const char *name;
    void *address;
};

static struct definition find_next(const char *name)
{
    struct definition found = dynamic_find(name, dynamic_self()->l_next);
    return found.symbol ? found : dynamic_find(name, libc_first_module());
}

static int look_up(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)module;
    (void)size;
    struct lookup *lookup = data;
    lookup->address = dynamic_address(find_next(lookup->name));
    thread_find_keys();
    return 1;
}

/* The answer is not kept, since libdl can be unloaded again. */
static void *find_late(const char *name, void *const *redirected)
{
    startup();
    struct lookup lookup = {name, *redirected};
    /* The loader unloads nothing while it runs a callback. */
    if (!lookup.address)
        dl_iterate_phdr(look_up, &lookup);
    return lookup.address;
}

/* A library that is loaded later cannot be redirected, so each hook is exported too, under the old
 * version alone. Only callers that are linked to the library ask for that, and a program that
 * tests for a weak pthread_create finds what it does untraced. */
#define HOOK(name, version)                                                                        \
    static void *real_##name;                                                                      \
    EXPORT __typeof__(name) hook_##name;                                                           \
    __asm__(".symver hook_" #name ", " #name "@" version)
#define REAL(name) ((__typeof__(name) *)find_late(#name, &real_##name))

HOOK(dlclose, ARCH_FIRST_GLIBC);
HOOK(pthread_create, ARCH_FIRST_GLIBC);
HOOK(pthread_setname_np, ARCH_FIRST_GLIBC_WITH_THREAD_NAMES);

int hook_pthread_setname_np(pthread_t thread, const char *name)
{
    int error = REAL(pthread_setname_np)(thread, name);
    process_note_rename();
    return error;
}

EXPORT int prctl(int option, ...)
{
    va_list rest;
    va_start(rest, option);
    unsigned long arguments[4];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = va_arg(rest, unsigned long);
    va_end(rest);
    clock_note_call(SYS_prctl, option, (long)arguments[0], (long)arguments[1]);
    int result = NEXT(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (option == PR_SET_NAME)
        process_note_rename();
    return result;
}

int hook_dlclose(void *library)
{
    /* Usually the free hook sees the link_map go. It cannot if it never saw it come. */
    bool is_known = shadow_peek(library).flags;
    int result = REAL(dlclose)(library);
    if (!is_known)
        process_note_unload();
    return result;
}

int hook_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*function)(void *), void *argument)
{
    int error = REAL(pthread_create)(thread, attributes, function, argument);
    hold_claim_signal();
    return error;
}

static void redirect(struct redirections *list, const char *name, void *hook, void **real)
{
    struct definition definition = find_next(name);
    *real = dynamic_address(definition);
    redirections_add(list, definition, hook, true);
}

void notices_redirect(struct redirections *list)
{
#define REDIRECT(name) redirect(list, #name, hook_##name, &real_##name)
    REDIRECT(dlclose);
    REDIRECT(pthread_create);
    REDIRECT(pthread_setname_np);
}

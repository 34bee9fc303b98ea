#include "recorder/support/tls.h"

#include <errno.h>
#include <pthread.h>

__thread struct tls tls;

static void (*destructor)(void);
static pthread_key_t exit_key;
static __typeof__(pthread_setspecific) *_Atomic set_key;

static void watch_for_exit(void *value)
{
    tls.muted = true;
    int saved_errno = errno;
    if (set_key)
        set_key(exit_key, value);
    errno = saved_errno;
    tls.muted = false;
}

void tls_watch_for_exit(void)
{
    watch_for_exit(&exit_key);
}

static void on_thread_exit(void *value)
{
    /* Going round once more lets the program's own destructors use the fast path. */
    if (value == &exit_key)
        watch_for_exit(&destructor);
    else
        destructor();
}

void tls_end_without_keys(void)
{
    if (destructor && !set_key)
        destructor();
}

bool tls_set_destructor(void (*function)(void))
{
    if (destructor)
        return false;
    destructor = function;
    return true;
}

void tls_use_keys(void *key_create, void *setspecific)
{
    __typeof__(pthread_key_create) *create = key_create;
    if (destructor && create && setspecific && !set_key && create(&exit_key, on_thread_exit) == 0)
        set_key = setspecific;
}

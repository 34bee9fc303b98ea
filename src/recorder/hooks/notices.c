/* Calls that outdate what threads have cached: renaming a thread, and unloading a library. And
 * starting a thread, with which glibc takes back the signal that holds threads. */
#include "recorder/accounting/shadow.h"
#include "recorder/hooks/next.h"
#include "recorder/lifecycle/process.h"
#include "recorder/scan/hold.h"

#include <stdarg.h>

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    int error = NEXT(pthread_setname_np)(thread, name);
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
    int result = NEXT(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (option == PR_SET_NAME)
        process_note_rename();
    return result;
}

EXPORT int dlclose(void *library)
{
    /* Usually the free hook sees the link_map go. It cannot if it never saw it come. */
    bool is_known = shadow_find(library, SHADOW_MARKS);
    int result = NEXT(dlclose)(library);
    if (!is_known)
        process_note_unload();
    return result;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument)
{
    int error = NEXT(pthread_create)(thread, attributes, function, argument);
    hold_claim_signal();
    return error;
}

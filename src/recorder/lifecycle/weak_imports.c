/* glibc links these two into each module, with strong references to names that musl lacks. */
#include "recorder/support/compiler.h"

#include <pthread.h>
#include <stdlib.h>

typedef void handler(void);

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern INTERNAL void *__dso_handle;
__attribute__((weak)) int __register_atfork(handler *prepare, handler *parent, handler *child,
                                            void *module);
__attribute__((weak)) int __cxa_at_quick_exit(handler *function, void *module);
// NOLINTEND(bugprone-reserved-identifier)

int pthread_atfork(handler *prepare, handler *parent, handler *child)
{
    return __register_atfork(prepare, parent, child, __dso_handle);
}

int at_quick_exit(handler *function)
{
    return __cxa_at_quick_exit(function, __dso_handle);
}

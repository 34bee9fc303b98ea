/* Two libraries for elusive.c: one without code, and one whose malloc only passes the call on. */
#ifdef DATA_ONLY
void *registry;
#else
#include <dlfcn.h>
#include <stddef.h>

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    return next(size);
}
#endif

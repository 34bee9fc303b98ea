/* Uses an allocator whose functions the macros TAKE and GIVE name, and a second if TAKE_TOO does.
 * Given a library, it calls that one's `work` instead. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>

#ifndef TAKE
#define TAKE malloc
#define GIVE free
#endif

void *TAKE(size_t size);
void GIVE(void *block);
#ifdef TAKE_TOO
void *TAKE_TOO(size_t size);
#endif

void *volatile last;

__attribute__((noinline)) static void keep(void)
{
    for (int i = 0; i < 10; i++)
        last = TAKE(1000);
#ifdef TAKE_TOO
    last = TAKE_TOO(77);
#endif
}

__attribute__((noinline)) static void churn(void)
{
    for (int i = 0; i < 300; i++)
        GIVE(last = TAKE(24 + i % 2));
}

void work(void)
{
    keep();
    churn();
    last = TAKE(40 << 20);
    last = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    puts("worked");
}

int main(int count, char **arguments)
{
    void (*volatile chosen)(void) = work;
#ifndef ALONE
    if (count > 1)
        chosen = dlsym(dlopen(arguments[1], RTLD_NOW), "work");
#endif
    chosen();
    return 0;
}

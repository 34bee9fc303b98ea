/* Has the symbols of a Go program with C inside. Build it with -g0 -fno-toplevel-reorder. */
#include <stdlib.h>

#define NAMED(symbol, function, next)                                                              \
    __attribute__((noinline)) void function(void) __asm__(symbol);                                 \
    void function(void)                                                                            \
    {                                                                                              \
        next;                                                                                      \
        __asm__ volatile("");                                                                      \
    }

__attribute__((section(".go.buildinfo"), used)) static char build_info[32] = "Go buildinf:";
void *volatile kept;

NAMED("grow.cold", in_c, kept = malloc(4001))
__asm__(".text\nruntime.text:");
NAMED("main.cold", cold, in_c())
NAMED("main.part.1", closure, cold())
NAMED("runtime.clone.abi0", start, closure())
__asm__(".text\nruntime.etext:");

int main(void)
{
    start();
    return 0;
}

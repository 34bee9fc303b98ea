/* Calls exit() with one block known only to a register, and a lost one's address all over the
 * stack that exit() is about to use. */
#include <stdlib.h>

static __attribute__((noinline)) void loses(void)
{
    void *volatile copies[256];
    copies[0] = malloc(1111);
    for (int i = 1; i < 256; i++)
        copies[i] = copies[0];
}

static __attribute__((noinline)) void *holds(void)
{
    void *volatile block = malloc(2222);
    return block;
}

int main(void)
{
#ifdef __x86_64__
    register void *held __asm__("rbx") = holds();
#else
    register void *held __asm__("x19") = holds();
#endif
    __asm__ volatile("" : "+r"(held));
    loses();
    __asm__ volatile("" : "+r"(held));
    exit(0);
}

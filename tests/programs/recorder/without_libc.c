/* Like a Go PIE, it has a loader and needs no library. */
#include <sys/syscall.h>

void leave(void) __asm__("_start");

void leave(void)
{
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
#else
    __asm__ volatile("mov x0, 0; mov x8, %0; svc 0" : : "i"(SYS_exit_group));
#endif
}

/* Two threads whose stacks share one mapping, with guards made as glibc 2.42 makes them. The upper
 * one runs a coroutine, and the lower one has lost a block. Each has used 2 MiB of its stack. */
#include "leaks/scenario.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { GUARD_INSTALL = 102, USED = 2 << 20 };

static sem_t ready;
static char *guards[2];

static APART void set_up(int index)
{
    char used[USED];
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&guards[index], &size);
    pthread_attr_destroy(&attributes);
    if (madvise(guards[index], getpagesize(), GUARD_INSTALL) != 0)
        mprotect(guards[index], getpagesize(), PROT_NONE);
    use(memset(used, 0, sizeof used));
}

static void idle(void)
{
    free(use(malloc(1)));
    sem_post(&ready);
    for (;;)
        pause();
}

static void *upper(void *unused)
{
    static char stack[1 << 16];
    static ucontext_t coroutine;
    set_up(0);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, idle, 0);
    setcontext(&coroutine);
    return unused;
}

static APART void lose(void)
{
    void *frame[4096];
    frame[0] = malloc(777);
    use(frame);
}

static void *lower(void *unused)
{
    set_up(1);
    lose();
    idle();
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setguardsize(&attributes, 0);
    pthread_attr_setstacksize(&attributes, 2 * USED);
    pthread_create(&thread, &attributes, upper, NULL);
    pthread_create(&thread, &attributes, lower, NULL);
    sem_wait(&ready);
    sem_wait(&ready);
    return 0;
}

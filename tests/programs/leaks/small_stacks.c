/* small_stacks HOW SIZE: a thread allocates and sleeps on a stack of SIZE bytes, and the process
 * exits. Below that stack lies a guard. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 1 << 16 };

static void *volatile kept;
static stack_t stack;
static sem_t ready;
static const char *how;

static void allocate(void)
{
    kept = realloc(malloc(10), 321);
}

static void rest(void)
{
    sem_post(&ready);
    for (;;)
        pause();
}

static void work(void)
{
    allocate();
    rest();
}

static void *start(void *unused)
{
    static ucontext_t home, task;
    if (strcmp(how, "idle_signal_stack") == 0 && sigaltstack(&stack, NULL) == 0)
        rest();
    getcontext(&task);
    task.uc_stack = stack;
    makecontext(&task, work, 0);
    swapcontext(&home, &task);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    how = argv[1];
    char *area = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(area, PAGE, PROT_NONE);
    stack = (stack_t){.ss_sp = area + PAGE, .ss_size = strtoul(argv[2], NULL, 10)};
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, start, NULL);
    sem_wait(&ready);
    return 0;
}

/* Allocates known amounts in known places, on two threads and in two processes. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline)) static

static void *volatile kept;

SEPARATE void *xmalloc(size_t size)
{
    return kept = malloc(size);
}

SEPARATE void pool_take(size_t size)
{
    xmalloc(size);
    kept = NULL;
}

SEPARATE void load_table_with_a_name_too_long_for_a_narrow_terminal(void)
{
    pool_take(3 << 20);
    kept = NULL;
}

SEPARATE void churn(void)
{
    for (int i = 0; i < 1000; i++) {
        kept = malloc(10);
        free(kept);
    }
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    kept = malloc(1 << 20);
    return unused;
}

int main(void)
{
    pthread_t thread;
    load_table_with_a_name_too_long_for_a_narrow_terminal();
    churn();
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    kept = mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0)
        kept = malloc(5000);
    wait(NULL);
    return 0;
}

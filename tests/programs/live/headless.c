/* The main thread exits. The other then prints the pid, and again for each line of its input, for
 * which it keeps one block and loses another. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *volatile kept, *volatile lost;
static pthread_t first;

__attribute__((noinline)) static void allocate(void)
{
    kept = malloc(5000);
    lost = malloc(3000);
    lost = NULL;
}

__attribute__((noinline)) static void wipe_stack(void)
{
    char dead[1 << 15];
    explicit_bzero(dead, sizeof dead);
}

static void *serve(void *unused)
{
    static char line[64];
    pthread_join(first, NULL);
    setlinebuf(stdout);
    for (printf("%d\n", getpid()); fgets(line, sizeof line, stdin); printf("%d\n", getpid())) {
        allocate();
        wipe_stack();
    }
    return unused;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    first = pthread_self();
    pthread_create(&(pthread_t){0}, NULL, serve, NULL);
    pthread_exit(NULL);
}

/* Built for musl: uses each kind of function that the recorder hooks, then runs its arguments. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *volatile kept;

static void *sleep_for_ever(void *unused)
{
    for (kept = malloc(100);; pause()) {
    }
    return unused;
}

int main(int argc, char **argv)
{
    free(kept = realloc(calloc(10, 10), 1 << 20));
    free(kept = aligned_alloc(4096, 4096));
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    dlclose(dlopen(NULL, RTLD_NOW));
    signal(SIGUSR1, SIG_IGN);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        void *result = NULL;
        if (pthread_create(&thread, NULL, sleep_for_ever, NULL) || pthread_cancel(thread) ||
            pthread_join(thread, &result) || result != PTHREAD_CANCELED)
            return 1;
    }
    puts("musl ran");
    fflush(stdout);
    return argc > 1 ? execvp(argv[1], argv + 1) : 0;
}

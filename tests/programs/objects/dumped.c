/* Holds blocks from a variable, a thread's storage and a mapping, loses one, and says when it is
 * ready. With "hide", the mapping is kept out of cores. With "wipe", the next argument is copied
 * and wiped. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAGE = 4096 };

void *volatile shelf;
static __thread void *volatile pocket;
static pthread_barrier_t both;

static void *keep_one(void *unused)
{
    pocket = calloc(1, 30008);
    pthread_barrier_wait(&both);
    for (;;)
        pause();
    return unused;
}

__attribute__((noinline)) static void allocate(void *volatile *mapping)
{
    shelf = calloc(1, 5000);
    *mapping = calloc(1, 7000);
    shelf = calloc(1, 90008);
}

__attribute__((noinline)) static void wipe_stack(void)
{
    char bytes[4 * PAGE];
    explicit_bzero(bytes, sizeof bytes);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    void *mapping = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc > 1 && strcmp(argv[1], "hide") == 0)
        madvise(mapping, PAGE, MADV_DONTDUMP);
    if (argc > 2 && strcmp(argv[1], "wipe") == 0) {
        char *original = argv[2];
        argv[2] = strdup(original);
        explicit_bzero(original, strlen(original));
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 * PAGE);
    pthread_attr_setguardsize(&attributes, 0);
    pthread_barrier_init(&both, NULL, 2);
    pthread_t thread;
    pthread_create(&thread, &attributes, keep_one, NULL);
    pthread_barrier_wait(&both);
    allocate(mapping);
    wipe_stack();
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

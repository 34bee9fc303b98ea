/* Leaks in the way that its argument names, and prints the address of each block that it leaks.
 * It is C and C++ at once. */
#include <heaptrace.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

static void *volatile kept;

static void announce(void *block)
{
    printf("%p\n", block);
}

static void *leak_many(void *count)
{
    for (long i = 0; i < *(long *)count; i++) {
        free(kept = malloc(24));
        announce(malloc(8 + i % 100));
    }
    return NULL;
}

static void leak_each_way(void)
{
    announce(calloc(3, 5));
    kept = malloc(10);
    announce(realloc(kept, 1 << 20));
    announce(aligned_alloc(64, 64));
    announce(strdup("text"));
}

static void leak_in_threads(long count)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, leak_many, &count);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void leak_after_fork(void)
{
    void *before = malloc(1);
    pid_t child = fork();
    if (child == 0) {
        announce(malloc(2));
        exit(0);
    }
    waitpid(child, NULL, 0);
    announce(before);
}

static void summarize_early(void)
{
    announce(malloc(5));
    signal(SIGCHLD, _exit);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    print_heap_summary();
    print_heap_summary();
    kept = malloc(6);
    if (waitpid(-1, NULL, WNOHANG | __WALL) != -1)
        abort();
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    kept = malloc(77);
    init_heap_trace();
    init_heap_trace();
    if (strcmp(argv[1], "one") == 0)
        announce(malloc(100)); /* the one leak */
    else if (strcmp(argv[1], "ways") == 0)
        leak_each_way();
    else if (strcmp(argv[1], "threads") == 0)
        leak_in_threads(count);
    else if (strcmp(argv[1], "fork") == 0)
        leak_after_fork();
    else if (strcmp(argv[1], "early") == 0)
        summarize_early();
    else if (strcmp(argv[1], "wide") == 0 && getwchar() == WEOF)
        putwchar(L'\n');
    else if (strcmp(argv[1], "killed") == 0)
        raise(SIGKILL);
    return 7;
}

/* Plays the scenario that its argument names. As C++ it uses new and delete. */
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define IS(name) (strcmp(scenario, name) == 0)

#ifdef __cplusplus
#define MAKE(size) new char[size]
#define RELEASE(block) delete[](block)
#else
#define MAKE(size) malloc(size)
#define RELEASE(block) free(block)
#endif

static const char *scenario;
static char global[256] __attribute__((aligned(64)));
static sigjmp_buf recovery;

APART char *make(size_t size)
{
    return MAKE(size); /* make */
}

APART void first(char *block)
{
    RELEASE(block); /* first */
}

APART void second(char *block)
{
    RELEASE(block); /* second */
}

APART char *resize(char *block, size_t size)
{
    return (char *)realloc(block, size); /* resize */
}

APART char *spoil_header(char *block)
{
    memset(block - 8, 0x71, 8);
    return block;
}

/* Sound calls must use up nothing, even where an allocator's entry points call one another. */
static void *churn(void *forever)
{
    for (int i = 0; i < 100 || forever; i++) {
        first(make(300));
        free(resize(resize(resize(NULL, 400), 3000), 0));
    }
    return NULL;
}

APART void *twice(void *unused)
{
    char *block = make(100);
    first(block);
    second(block); /* twice */
    return unused;
}

/* Frees blocks that are older than the recording, each just before a newer one that has gone. */
static void outlive_neighbours(void)
{
    enum { PAIRS = 100 };
    char *older[PAIRS], *newer[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        older[i] = make(24);
        newer[i] = make(2000);
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready for attach");
    fflush(stdout);
    getchar();
    for (int i = 0; i < PAIRS; i++)
        first(resize(newer[i], 2000));
    for (int i = 0; i < PAIRS; i++)
        first(older[i]);
}

static void on_abort(int number)
{
    if (IS("killed"))
        raise(SIGKILL);
    siglongjmp(recovery, number);
}

APART void play(void)
{
    pthread_t thread;
    char local[256] __attribute__((aligned(64))) = {0};
    char *block = make(100), *large = make(2000), *fence = make(2000);
    memset(block, 0, 100);
    if (IS("killed") || IS("recovered"))
        signal(SIGABRT, on_abort);
    if (IS("thread") || IS("bystander"))
        pthread_create(&thread, NULL, churn, block);
    if (IS("attached"))
        outlive_neighbours();

    if (IS("double") || IS("killed") || IS("recovered") || IS("attached")) {
        if (!sigsetjmp(recovery, 1))
            twice(NULL);
    } else if (IS("thread")) {
        pthread_create(&thread, NULL, twice, NULL);
        pthread_join(thread, NULL);
    } else if (IS("reused")) {
        second(block);
        twice(NULL);
    } else if (IS("moved")) {
        resize(large, 100000);
        second(large);
    } else if (IS("resized")) {
        first(large);
        resize(spoil_header(large), 5000);
    } else if (IS("inside") || IS("unaligned")) {
        second(block + (IS("inside") ? 48 : 1));
    } else if (IS("beside")) {
        first(block);
        second((char *)memset(block, 0, 8) + 8);
    } else if (IS("stack") || IS("global")) {
        second((IS("stack") ? local : global) + 64);
    } else if (IS("corrupt")) {
        second(spoil_header(large));
    } else if (IS("survived") || IS("bystander")) {
        if (IS("survived"))
            twice(NULL);
        abort();
    } else if (IS("child") || IS("inherited")) {
        first(block);
        pid_t child = fork();
        if (child == 0)
            second(IS("child") ? block : spoil_header(large));
        waitpid(child, NULL, 0);
    }
    first(fence);
}

int main(int count, char **arguments)
{
    struct rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    scenario = arguments[count - 1];
    churn(NULL);
    play();
    return 0;
}

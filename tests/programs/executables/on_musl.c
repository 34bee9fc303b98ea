/* Scenarios for what musl does in its own way. With -DPLUGIN, a library. */
#include "leaks/scenario.h"

#ifdef PLUGIN

__thread void *kept;
void *first;

void keep(size_t size)
{
    kept = use(malloc(size));
}

/* An allocator inside the library, which its constructor uses. */
static _Alignas(16) char arena[1 << 16];
static size_t used;
const char message_prefix[] = "mimalloc: "; /* Its names alone could be a wrapper's. */

__attribute__((noipa)) void *mi_malloc_aligned(size_t size, size_t alignment)
{
    size_t start = (used + alignment - 1) & -alignment;
    used = start + size;
    return used <= sizeof arena ? arena + start : NULL;
}

__attribute__((noipa)) void *mi_malloc(size_t size)
{
    return use(mi_malloc_aligned(size, 16));
}

__attribute__((noipa)) void mi_free(void *block)
{
    if (block)
        memset(block, 0, used ? 1 : 2);
}

__attribute__((constructor)) static void set_up(void)
{
    mi_free(mi_malloc(100));
    first = mi_malloc(321);
}

#else

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(9)))

int __cxa_atexit(void (*function)(void *), void *argument, void *module);
// NOLINTNEXTLINE(readability-redundant-declaration): musl has none
__attribute__((weak)) void *pvalloc(size_t size);

static void (*keep)(size_t size);
static sem_t started, loaded;
static __thread void *own;
static void *volatile until_destructor;

static long faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* Everything that it prints must be the same when it is recorded. */
static void allocator(void)
{
    for (size_t size = 1; size < 1 << 20; size = size * 5 / 4 + 1) {
        void *neighbour = use(malloc(size));
        free(use(memset(malloc(size), 0xff, size)));
        unsigned char *zeroed = use(calloc(size, 1));
        for (size_t i = 0; i < size; i++)
            CHECK(!zeroed[i]);
        CHECK(malloc_usable_size(zeroed) == size);
        free(zeroed);
        free(neighbour);
    }
    long before = faults();
    free(use(calloc(1, 1 << 30)));
    CHECK(faults() - before < 1000);

    volatile size_t huge = SIZE_MAX / 2;
    for (size_t alignment = 0; alignment < 70; alignment += 4) {
        void *blocks[3] = {0};
        errno = 0;
        int error = posix_memalign(blocks, alignment, 10);
        blocks[1] = aligned_alloc(alignment, 10);
        blocks[2] = memalign(alignment, 10);
        printf("%d %d", error, errno);
        for (size_t i = 0; i < 3; i++) {
            printf(" %d", blocks[i] && (!alignment || (uintptr_t)blocks[i] % alignment == 0));
            free(blocks[i]);
        }
        puts("");
    }
    CHECK(!use(calloc(huge, 4)) && errno == ENOMEM);
    CHECK(!pvalloc && !dlsym(RTLD_DEFAULT, "swapcontext"));
}

/* musl makes each of these out of another. */
static void calls(void)
{
    void *block = NULL;
    use(calloc(2, 3));
    CHECK(posix_memalign(&block, 64, 5) == 0);
    use(memalign(64, 4));
    use(valloc(3));
    use(realloc(block, 5000));
}

static APART void make_tiny_blocks(void)
{
    for (int i = 0; i < 1000; i++)
        use(malloc(3));
}

static void tiny(void)
{
    make_tiny_blocks();
    use(NULL);
}

static void *keep_and_stay(void *is_early)
{
    if (is_early) {
        sem_post(&started);
        sem_wait(&loaded);
    }
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, malloc(10));
    own = use(malloc(20));
    keep(30);
    use(&own);
    char dead[2048] = {0};
    use(dead);
    sem_post(&started);
    for (;;)
        pause();
}

/* A thread that is older than the library has its TLS in the loader's block, and a younger one
 * above its stack, or in a mapping of its own if the program gave it a small stack. */
static void storage(void)
{
    enum { SMALL_STACK = 15 << 10 };
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_create(&thread, NULL, keep_and_stay, "early");
    sem_wait(&started);
    keep = dlsym(dlopen("./libkeep.so", RTLD_NOW), "keep");
    sem_post(&loaded);
    pthread_create(&thread, NULL, keep_and_stay, NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, malloc(SMALL_STACK), SMALL_STACK);
    pthread_create(&thread, &attributes, keep_and_stay, NULL);
    for (int i = 0; i < 3; i++)
        sem_wait(&started);
    keep(40);
    use(malloc(7));
}

static void late(void)
{
    CHECK(!dlopen("./missing.so", RTLD_NOW) && dlopen("./libkeep.so", RTLD_LAZY));
}

/* PR_SET_MDWE, which lasts through exec. */
static void late_and_locked(void)
{
    if (prctl(65, 1, 0, 0, 0) != 0)
        exit(77);
    execl("/proc/self/exe", "on_musl", "late", NULL);
}

static void leave_at_once(void *unused)
{
    _exit(unused != NULL);
}

/* Only the first 32 handlers lie among musl's variables. */
static void handlers(void)
{
    for (int i = 0; i < 100; i++)
        __cxa_atexit(free, malloc(50), NULL);
    __cxa_atexit(leave_at_once, NULL, NULL);
    use(malloc(7));
}

/* Only a scan that comes after this finds the leak. */
__attribute__((destructor)) static void drop(void)
{
    until_destructor = NULL;
}

static void destructor(void)
{
    until_destructor = malloc(7);
}

/* Blocks that musl takes through malloc are judged like any other. */
static void strings(void)
{
    char *text = NULL;
    CHECK(asprintf(&text, "%d", 123) == 3);
    free(text);
    CHECK(fopen("/dev/null", "r") && setenv("NAME", "value", 1) == 0);
    use(strdup("sixsix"));
}

static void *sleep_for_ever(void *unused)
{
    own = use(malloc(100));
    use(&own);
    sem_post(&started);
    for (;;)
        pause();
    return unused;
}

/* musl uses the signal that holds threads to cancel them, and another for setgid(). */
static void cancelled(void)
{
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, (void *(*)(void *))(void *)pause, NULL);
    CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    pthread_create(&thread, NULL, sleep_for_ever, NULL);
    sem_wait(&started);
    CHECK(setgid(getgid()) == 0);
    use(malloc(7));
}

static void *nap(void *state)
{
    pthread_setcancelstate((int)(intptr_t)state, NULL);
    for (;;) {
        CHECK(usleep(1) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 1}) == 0);
    }
}

/* They are seldom still in the call that a scanner has seen them in. */
static void naps(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, nap, (void *)PTHREAD_CANCEL_ENABLE);
    pthread_create(&thread, NULL, nap, (void *)PTHREAD_CANCEL_DISABLE);
    make_tiny_blocks();
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
}

static void *fill_stack(void *unused)
{
    char frame[1 << 20];
    use(memset(frame, 1, sizeof frame));
    sem_post(&started);
    return sleep_for_ever(unused);
}

/* The kernel joins each stack to the heap that was mapped before it. */
static void resident(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 << 20);
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 4096; i++)
            use(memset(malloc(1000), 1, 1000));
        pthread_create(&thread, &attributes, fill_stack, NULL);
        sem_wait(&started);
        sem_wait(&started);
    }
}

static APART void in_child(size_t size)
{
    use(malloc(size));
    use(NULL);
}

static void child(void)
{
    in_child(1000);
}

/* ./other is this program, on the other libc. */
static void family(void)
{
    char *arguments[] = {"./other", "child", NULL}, *nothing[] = {NULL};
    pid_t pid;
    if (!fork()) {
        in_child(1);
        exit(0);
    }
    if (!vfork())
        _exit(execve(*arguments, arguments, nothing));
    CHECK(posix_spawn(&pid, *arguments, NULL, NULL, arguments, nothing) == 0);
    CHECK(system("./other child") == 0);
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    execv(*arguments, arguments);
}

int main(int argc, char **argv)
{
    static const struct scenario all[] = {{"allocator", allocator},
                                          {"tiny", tiny},
                                          {"storage", storage},
                                          {"handlers", handlers},
                                          {"destructor", destructor},
                                          {"strings", strings},
                                          {"cancelled", cancelled},
                                          {"naps", naps},
                                          {"resident", resident},
                                          {"child", child},
                                          {"calls", calls},
                                          {"late", late},
                                          {"late_and_locked", late_and_locked},
                                          {"family", family}};
    sem_init(&started, 0, 0);
    sem_init(&loaded, 0, 0);
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

#endif

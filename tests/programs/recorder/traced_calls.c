/* Calls for the logs and the events to show. Sizes tell the calls apart. */
#include "recorder/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <mcheck.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

static FRAME void churn(size_t size, int count)
{
    for (int i = 0; i < count; i++)
        free(kept = malloc(size));
}

FRAME void every_call(void)
{
    kept = malloc(100);
    free(kept = malloc(0));
    kept = calloc(3, 70);
    kept = realloc(kept, 300000);
    kept = realloc(kept, 299999);
    REQUIRE(!realloc(kept, too_much));
    kept = realloc(kept, 0);
    free(kept);
    kept = realloc(kept, 40);
    kept = reallocarray(kept, 5, 11);
    REQUIRE(!(kept = malloc(too_much)));
    REQUIRE(!(kept = realloc(kept, too_much)));
    REQUIRE(!(kept = calloc(too_much, 4)));
    free(kept = memalign(64, 500));
    free(kept = aligned_alloc(128, 256));
    free(kept = valloc(600));
    free(kept = pvalloc(701)); /* glibc's tracer rounds some sizes wrongly. */
    void *block;
    REQUIRE(posix_memalign(&block, 3, 801) == EINVAL);
    REQUIRE(posix_memalign(&block, 32, 800) == 0);
    free(block);
    free(kept = strdup(self));
    puts("done");
}

SCENARIO(every_call_in_window)
{
    void *older = kept = malloc(9);
    mtrace();
    free(older);
    every_call();
    muntrace();
    churn(7777, 1);
}

SCENARIO(window_left_open)
{
    mtrace();
    churn(11, 1);
    puts("done");
}

SCENARIO(mapping_calls)
{
    char *memory = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mlock(memory, 4096) == 0 && munlock(memory, 4096) == 0);
    REQUIRE(mlockall(0) == -1 && munlockall() == 0);
    memory = mremap(memory, 8192, 65536, MREMAP_MAYMOVE);
    REQUIRE(munmap(memory, 65536) == 0);
    REQUIRE(mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

SCENARIO(ending)
{
    mtrace();
    churn(11, 5000);
    execl("/no/such/program", "program", NULL);
    churn(22, 5000);
    if (strcmp(words[0], "exec") == 0)
        execl(self, self, "nothing", NULL);
    if (strcmp(words[0], "kill") == 0)
        raise(SIGKILL);
    _exit(0);
}

SCENARIO(nothing)
{
}

static void child_churns(void)
{
    churn(33, 100);
}

/* As _Fork(), which glibc has only from 2.34 on. */
static pid_t fork_without_handlers(void)
{
#if __GLIBC_PREREQ(2, 34)
    return _Fork();
#else
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}

SCENARIO(forks)
{
    mtrace();
    churn(11, 1);
    in_child(fork, child_churns);
    in_child(fork_without_handlers, child_churns);
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(0);
    await_success(child);
    churn(22, 1);
}

static void child_traces(void)
{
    mtrace();
    churn(33, 1);
}

SCENARIO(child_takes_the_name)
{
    mtrace();
    churn(11, 5000);
    in_child(fork, child_traces);
    churn(22, 5000);
}

/* As logrotate's copytruncate would, at different points of a batch. */
SCENARIO(log_is_truncated)
{
    mtrace();
    for (int count = 1; count < 5000; count *= 3) {
        churn(11, count);
        REQUIRE(truncate("log", 0) == 0);
    }
    churn(22, 5000);
    if (strcmp(words[0], "kill") == 0)
        raise(SIGKILL);
}

SCENARIO(reuses_descriptors)
{
    mtrace();
    REQUIRE(chdir("elsewhere") == 0);
    int own = open("own", O_RDWR | O_CREAT, 0600);
    REQUIRE(own == 3);
    for (int fd = own + 1; fd < 1000; fd++)
        REQUIRE(dup2(own, fd) == fd);
    churn(11, 5000);
}

SCENARIO(file_size_limit)
{
    mtrace();
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000}) == 0);
    churn(11, 5000);
}

/* Without caches or arenas of their own, threads get one another's blocks at once. */
static void *resize_often(void *unused)
{
    for (size_t i = 0; i < 10000; i++) {
        void *block = malloc(2000);
        void *guard = kept = malloc(2000);
        free(realloc(block, 4000 + i % 64 * 1000));
        free(guard);
    }
    return unused;
}

SCENARIO(threads)
{
    mallopt(M_ARENA_MAX, 1);
    mtrace();
    pthread_t started[4];
    for (size_t i = 0; i < COUNT(started); i++)
        started[i] = start_thread(resize_often, NULL);
    for (size_t i = 0; i < COUNT(started); i++)
        pthread_join(started[i], NULL);
}

SCENARIO(loads_late)
{
    void *recorder = dlopen(words[0], RTLD_NOW);
    REQUIRE(recorder != NULL);
    int (*open_log)(const char *) = dlsym(recorder, "hl_recorder_open_log");
    int (*close_log)(void) = dlsym(recorder, "hl_recorder_close_log");
    REQUIRE(open_log("no/such/folder") == ENOENT && close_log() == ESRCH);
    REQUIRE(open_log("first") == 0 && open_log("never") == EBUSY);
    churn(11, 2);
    REQUIRE(close_log() == 0);
    churn(22, 2);
    REQUIRE(open_log("second") == 0);
    churn(33, 2);
    _exit(0);
}

FRAME void region_begins(void)
{
    churn(11, 1);
}

FRAME void region_ends(void)
{
    churn(33, 1);
}

SCENARIO(debugged)
{
    churn(22, 1);
    region_begins();
    region_ends();
}

SCENARIO(sizes)
{
    for (char **word = words; *word; word++)
        churn(strtoul(*word, NULL, 10), 1);
}

/* The first block's pages become resident between the calls. */
SCENARIO(grows)
{
    enum { SIZE = 32 << 20 };
    memset(kept = malloc(SIZE), 1, SIZE);
    churn(11, 1);
    churn(22, 1000);
}

SCENARIO(deep)
{
    kept = allocate_along(1U << 31, 11);
}

static void in_handler(int signal)
{
    churn(signal, 1);
}

SCENARIO(handles_signal)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
}

static volatile sig_atomic_t maps_left = 100;

static void map_in_handler(int signal)
{
    (void)signal;
    if (maps_left > 0 && mmap(NULL, 12345, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
        maps_left--;
}

SCENARIO(interrupts_its_calls)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = map_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_usec = 500}, {.tv_usec = 500}}, NULL);
    while (maps_left > 0)
        churn(11, 1);
}

static void map_and_unmap(void)
{
    munmap(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void reuse_in_handler(int signal)
{
    (void)signal;
    if (maps_left-- > 0)
        map_and_unmap();
}

/* A wait for an address is a nap, which only the tracer would take. */
SCENARIO(reuses_an_address_in_a_handler)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = reuse_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_usec = 500}, {.tv_usec = 500}}, NULL);
    struct rusage usage = {0};
    while (maps_left > 0 && getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_nvcsw < 5000)
        map_and_unmap();
    puts(usage.ru_nvcsw < 5000 ? "never waited" : "waited");
}

SCENARIO(takes_turns_with_child)
{
    for (size_t size = 101; size <= 103; size++) {
        churn(size, 1);
        in_child(fork, child_churns);
    }
}

/* It is not static, so that dladdr() can name it. */
ADD_SCENARIO(every_call)

int main(int count, char **arguments)
{
    return count < 2 || play_first(arguments);
}

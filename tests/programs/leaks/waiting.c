/* Processes that are scanned while they run. Each says "ready", and ends when its input does. */
#include "leaks/scenario.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>

enum { HOUR = 3600, CHILDREN = 64 };

static atomic_int disturbances;
static atomic_bool is_ending;

static void start(void *(*function)(void *), long argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *)argument);
}

static void serve(void)
{
    char byte;
    puts("ready");
    fflush(stdout);
    while (read(STDIN_FILENO, &byte, 1) > 0) {
    }
    is_ending = true;
    printf("%d disturbances\n", disturbances);
}

static void count_signal(int number)
{
    (void)number;
    disturbances++;
}

static void wait_for_ever(long way)
{
    sigset_t all;
    sem_t never;
    sigfillset(&all);
    sem_init(&never, 0, 0);
    struct timespec hour = {.tv_sec = HOUR}, later = {.tv_sec = time(NULL) + HOUR};
    if (way % 2)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    switch (way) {
    case 0:
        pause();
        break;
    case 1:
        sigwaitinfo(&all, NULL);
        break;
    case 2:
        nanosleep(&hour, NULL);
        break;
    case 3:
        poll(NULL, 0, HOUR * 1000);
        break;
    case 4:
        select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = HOUR});
        break;
    case 5:
        epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
        break;
    case 6:
        sem_timedwait(&never, &later);
        break;
    case 7:
        sigtimedwait(&all, NULL, &hour);
        break;
    default:
        sigsuspend(&all);
    }
}

static void *sleeper(void *way)
{
    void *block = use(malloc(1000));
    wait_for_ever((long)way);
    disturbances++;
    return block;
}

static void sleepers(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, count_signal);
    for (long way = 0; way < 9; way++)
        start(sleeper, way);
    for (int i = 0; i < 100; i++)
        use(malloc(48));
    serve();
    /* glibc does this with the signal that holds threads. */
    if (setgid(getgid()) != 0)
        exit(1);
}

/* Its only pointers to some blocks are in one that is always being moved. */
static void *mover(void *unused)
{
    void **table = calloc(CHILDREN, sizeof *table);
    for (size_t i = 0; !is_ending; i++) {
        table = realloc(table, CHILDREN * sizeof *table + i * 7919 % 100000);
        free(table[i % CHILDREN]);
        table[i % CHILDREN] = malloc(i % 500);
    }
    for (size_t i = 0; i < CHILDREN; i++)
        free(table[i]);
    free(table);
    return unused;
}

static void *napper(void *unused)
{
    while (!is_ending)
        disturbances += usleep(100) != 0;
    return unused;
}

/* It is seldom still in the call that a scanner has seen it in. */
static void *fidget(void *unused)
{
    const struct timespec moment = {.tv_nsec = 1000};
    sigset_t none;
    sem_t never;
    sigemptyset(&none);
    sem_init(&never, 0, 0);
    int set = epoll_create1(0);
    for (unsigned i = 0; !is_ending; i++) {
        struct timespec soon;
        errno = 0;
        nanosleep(&moment, NULL);
        ppoll(NULL, 0, &moment, NULL);
        select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 1});
        disturbances += errno == EINTR;
        disturbances += sigtimedwait(&none, NULL, &moment) && errno == EINTR;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_nsec = (soon.tv_nsec + 20000) % 1000000000;
        disturbances += sem_timedwait(&never, &soon) && errno == EINTR;
        if (i % 16 == 0)
            disturbances += poll(NULL, 0, 1) || epoll_wait(set, &(struct epoll_event){0}, 1, 1);
    }
    return unused;
}

static void *spawner(void *unused)
{
    while (!is_ending) {
        pthread_t thread;
        pthread_create(&thread, NULL, use, NULL);
        pthread_join(thread, NULL);
    }
    return unused;
}

static void busy(void)
{
    start(mover, 0);
    start(mover, 0);
    start(spawner, 0);
#ifdef __x86_64__
    start(napper, 0);
    start(fidget, 0);
#else
    (void)napper;
    (void)fidget;
#endif
    serve();
}

struct entry {
    struct entry *next;
    char body[1000];
};

struct cache {
    struct entry *newest;
};

static struct cache *volatile response_cache;
static void *volatile pool[4096];

static APART void cache_put(void)
{
    struct entry *entry = use(calloc(1, sizeof *entry));
    entry->next = response_cache->newest;
    response_cache->newest = entry;
}

static APART void handle_request(unsigned slot)
{
    free(pool[slot]);
    pool[slot] = calloc(1, 4000);
}

static void *server(void *unused)
{
    response_cache = calloc(1, sizeof *response_cache);
    for (unsigned round = 0; !is_ending; round++) {
        for (unsigned i = 0; i < (round ? 100 : 4096); i++)
            handle_request((round * 100 + i) % 4096);
        cache_put();
        usleep(2000);
    }
    return unused;
}

static void serving(void)
{
    start(server, 0);
    serve();
}

/* Long enough for a scan to be caught in the act. */
static void long_list(void)
{
    for (int i = 0; i < 2000000; i++) {
        void **link = malloc(sizeof *link);
        *link = pool[0];
        pool[0] = link;
    }
    serve();
}

int main(int argc, char **argv)
{
    static const struct scenario all[] = {
        {"sleepers", sleepers}, {"busy", busy}, {"server", serving}, {"long_list", long_list}};
    return run_scenario(all, sizeof all / sizeof *all, argv[argc - 1]);
}

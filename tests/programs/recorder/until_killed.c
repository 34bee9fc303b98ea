/* Allocates in threads and forked children until it is killed. Each worker logs every call in a
 * shared file, before and after making it, which bounds what a recording may say. */
#include "recorder/scenario.h"

#include <fcntl.h>
#include <stdatomic.h>

struct counts {
    uint64_t blocks, allocated, freed, highest;
};

struct worker_log {
    uint64_t pid;
    struct counts begun, done;
};

enum { WORKERS = 4096, HELD_BLOCKS = 256, LIFETIME_SECONDS = 60 };

static volatile struct {
    uint64_t group;
    _Atomic uint64_t workers;
    struct worker_log logs[WORKERS];
} * shared;

static void log_allocation(volatile struct counts *counts, size_t size)
{
    counts->blocks++;
    counts->allocated += size;
    if (counts->allocated - counts->freed > counts->highest)
        counts->highest = counts->allocated - counts->freed;
}

static FRAME void churn(unsigned steps)
{
    unsigned seed = shared->workers++;
    REQUIRE(seed < WORKERS);
    volatile struct worker_log *log = &shared->logs[seed];
    log->pid = getpid();
    void *blocks[HELD_BLOCKS] = {0};
    size_t sizes[HELD_BLOCKS] = {0};
    for (unsigned step = 0; step < steps; step++) {
        unsigned i = rand_r(&seed) % HELD_BLOCKS;
        log->begun.freed += sizes[i];
        free(blocks[i]);
        log->done.freed += sizes[i];
        /* Sizes and stacks keep growing, so kills also land in new peaks and new entries. */
        sizes[i] = 1 + rand_r(&seed) % (64 + step % 20000);
        log_allocation(&log->begun, sizes[i]);
        blocks[i] = allocate_along(rand_r(&seed) % (2 + step / 64 % 512), sizes[i]);
        log_allocation(&log->done, sizes[i]);
    }
}

static void *churn_briefly(void *unused)
{
    churn(3000);
    return unused;
}

static void *churn_for_ever(void *unused)
{
    churn(UINT32_MAX);
    return unused;
}

static void child(void)
{
    churn(1000);
    pthread_t thread = start_thread(churn_briefly, NULL);
    churn(2000);
    pthread_join(thread, NULL);
}

static void *fork_for_ever(void *unused)
{
    for (;;)
        in_child(fork, child);
    return unused;
}

int main(int argc, char **argv)
{
    int fd = open(argv[argc - 1], O_RDWR);
    REQUIRE(ftruncate(fd, sizeof *shared) == 0 && setpgid(0, 0) == 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    alarm(LIFETIME_SECONDS);
    shared->group = getpid();
    churn(2000);
    start_thread(fork_for_ever, NULL);
    start_thread(churn_for_ever, NULL);
    for (;;)
        pthread_join(start_thread(churn_briefly, NULL), NULL);
}

/* Makes stacks and processes without end: COUNT of them in each scenario. Some scenarios instead
 * write to the ledger's header, as if much had been recorded before. */
#include "ledger/layout.h"
#include "scenario.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum { FORKS = 30, SIZE = 24 };

static unsigned count(void)
{
    return getenv("COUNT") ? atoi(getenv("COUNT")) : 200;
}

static struct ledger_header *header(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.d/ledger", getenv(LEDGER_OUTPUT_VARIABLE));
    int fd = open(path, O_RDWR);
    void *memory = (void *)syscall(SYS_mmap, NULL, LEDGER_LENGTH_STEP, PROT_READ | PROT_WRITE,
                                   MAP_SHARED, fd, 0);
    REQUIRE(memory != MAP_FAILED);
    close(fd);
    return memory;
}

/* A Python script calls this too. */
void add_load(unsigned steps, bool full)
{
    header()->load += (full ? LEDGER_FULL_LOAD : 0) + (uint64_t)steps * LEDGER_LOAD_STEP;
}

SCENARIO(fill)
{
    add_load(0, true);
}

SCENARIO(nearly_full)
{
    header()->load += LEDGER_FULL_LOAD - (1 << 20);
}

SCENARIO(step)
{
    add_load(1, false);
}

SCENARIO(late)
{
    header()->images = LEDGER_EARLY_IMAGES;
}

/* Each has FORKS frames, and none comes twice. */
static unsigned new_path(void)
{
    static _Atomic unsigned paths;
    return 1U << FORKS | (++paths * 2654435761U) % (1U << FORKS);
}

static FRAME void known(void)
{
    REQUIRE(allocate_along(1U << FORKS, 1000));
}

SCENARIO(paths)
{
    for (unsigned i = count(); i > 0; i--)
        REQUIRE(allocate_along(new_path(), SIZE));
}

SCENARIO(churn)
{
    for (unsigned i = count(); i > 0; i--)
        free(allocate_along(new_path(), SIZE));
}

/* One stack, before and after each step. */
SCENARIO(steps)
{
    for (volatile int i = 0; i < 7; i++) {
        known();
        i ? paths() : (void)0;
        i ? step() : fill();
    }
}

static FRAME void descend(unsigned depth, unsigned path)
{
    if (!depth)
        free(used(malloc(SIZE)));
    else if (path & 1)
        descend(depth - 1, path / 2), side = 1;
    else
        side = 0, descend(depth - 1, path / 2);
}

SCENARIO(deep)
{
    for (unsigned i = count(); i > 0; i--)
        descend(2000, new_path());
}

static void **blocks;
static pthread_barrier_t barrier;

static void *free_share(void *first)
{
    for (size_t i = (size_t)first; i < 4 * count(); i += 4)
        free(blocks[i]);
    pthread_barrier_wait(&barrier);
    return NULL;
}

/* Three threads that can open no accounts each free one of a whole stack's four blocks. */
SCENARIO(handed_over)
{
    blocks = shared_memory(4 * count() * sizeof *blocks);
    for (unsigned i = 0; i < 4 * count(); i++)
        blocks[i] = allocate_along(1U << FORKS | i / 4, SIZE);
    pthread_barrier_init(&barrier, NULL, 3);
    add_load(4, true);
    uint64_t before = header()->load;
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(free_share, (void *)i);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    REQUIRE(header()->load - before < 2 * count() * LEDGER_LOAD_OF_ACCOUNT);
}

static void *walk_all(void *unused)
{
    for (unsigned i = 0; i < count(); i++)
        free(allocate_along(1U << FORKS | i, SIZE));
    pthread_barrier_wait(&barrier);
    return unused;
}

SCENARIO(crowd)
{
    pthread_t threads[200];
    pthread_barrier_init(&barrier, NULL, COUNT(threads));
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_sized_thread(walk_all, NULL, ROOMY_STACK);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

#ifdef __x86_64__
SCENARIO(generated)
{
    /* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
    static const char code[8] = "\x55\x48\x89\xe5\xff\xd6\x5d\xc3";
    char *memory = mmap(NULL, count() * sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    for (unsigned i = count(); i > 0; i--, memory += sizeof code)
        free(((void *(*)(size_t, void *))memcpy(memory, code, sizeof code))(SIZE, malloc));
}
#endif

static void *volatile held;

static FRAME void work(size_t size)
{
    held = malloc(size);
}

static FRAME void lose(void)
{
    work(777);
    held = NULL;
}

SCENARIO(job)
{
    work(7);
}

/* Child i holds i + 1 bytes. Every tenth then becomes a job, and one in the middle leaks. */
SCENARIO(children)
{
    for (unsigned i = 0; i < count(); i++) {
        pid_t child = fork();
        if (child) {
            await_success(child);
            continue;
        }
        if (i == 101)
            lose();
        work(i + 1);
        if (i % 10 == 0)
            execl("/proc/self/exe", "job", "job", NULL);
        exit(0);
    }
}

/* Each leaks, and then claims the load of a compiler. */
SCENARIO(heavy_children)
{
    for (int i = 0; i < 8; i++) {
        pid_t child = fork();
        if (child) {
            await_success(child);
            continue;
        }
        lose();
        struct ledger_header *ledger = header();
        struct ledger_image *image = (void *)((char *)ledger + ledger->newest_image);
        image->load += LEDGER_LOAD_STEP;
        exit(0);
    }
    for (volatile struct ledger_header *ledger = header(); !ledger->summed_images;)
        usleep(1000);
}

SCENARIO(stay)
{
    char byte;
    REQUIRE(write(1, "ready\n", 6) == 6);
    REQUIRE(read(0, &byte, 1) >= 0);
}

int main(int count, char **arguments)
{
    (void)count;
    return play(arguments);
}

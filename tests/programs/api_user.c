/* Uses heapledger.h in the way that its argument names. It is C and C++ at once. */
#include <heapledger.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

struct arena {
    struct heapledger_pool pool;
    char *next;
};

static void *volatile kept;

static SEPARATE void *carve(struct arena *arena, size_t size)
{
    char *block = arena->next;
    arena->next += size;
    heapledger_pool_alloc(&arena->pool, block, size);
    return block;
}

static void open_arena(struct arena *arena, const char *name, void *chunk)
{
    heapledger_pool_create(&arena->pool, name);
    arena->next = (char *)chunk;
}

static SEPARATE void use_pools(void)
{
    static struct arena nodes, inner;
    char *chunk = (char *)malloc(100000);
    open_arena(&nodes, "nodes", chunk);
    for (int i = 0; i < 1000; i++)
        kept = carve(&nodes, 7);
    open_arena(&inner, "in\033ner", carve(&nodes, 3000));
    for (int i = 0; i < 100; i++)
        kept = carve(&inner, 11);
    heapledger_pool_free_all(&inner.pool);
    heapledger_pool_free(&nodes.pool, chunk);
    heapledger_pool_free(&nodes.pool, chunk);
    nodes.next = chunk + 7;
    kept = carve(&nodes, 14); /* In place of two. */
}

static void *churn(void *name)
{
    struct arena arena;
    char chunk[500];
    for (int round = 0; round < 200; round++) {
        open_arena(&arena, (const char *)name, chunk);
        for (int i = 0; i < 50; i++)
            kept = carve(&arena, 10);
        free(strdup((const char *)name));
        heapledger_get_totals();
    }
    heapledger_pool_free_all(&arena.pool);
    return NULL;
}

static void use_threads(void)
{
    static char name[] = "requests";
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, churn, name);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void use_many_names(void)
{
    static struct arena arenas[200];
    static char names[200][16], chunk[1];
    for (int i = 0; i < 200; i++) {
        snprintf(names[i], sizeof names[i], "%d", i);
        open_arena(&arenas[i], names[i], chunk);
        kept = carve(&arenas[i], 1);
    }
}

static void use_marks(void)
{
    heapledger_mark("begin");
    kept = malloc(5000);
    heapledger_mark("loaded\n");
    if (fork() == 0) {
        heapledger_mark("child");
        _exit(0);
    }
    wait(NULL);
    free(kept);
    heapledger_mark("done");
}

static int use_windows(void)
{
    kept = malloc(1);
    int error = heapledger_stop();
    kept = malloc(20);
    error |= heapledger_get_totals().exact;
    error |= heapledger_start();
    kept = malloc(300);
    return error;
}

static int use_snapshot(void)
{
    kept = malloc(1234);
    int error = heapledger_snapshot("middle.heap");
    free(kept);
    return error;
}

static void print_difference(void)
{
    struct heapledger_totals before = heapledger_get_totals();
    heapledger_mark("not counted");
    kept = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    free(kept = malloc(900));
    use_pools();
    errno = EDOM;
    struct heapledger_totals after = heapledger_get_totals();
    printf("%d %d %d %d %d %d", errno == EDOM, after.exact,
           (int)(after.allocations - before.allocations), (int)(after.allocated - before.allocated),
           (int)(after.live - before.live), (int)(after.peak - before.live));
}

int main(int argc, char **argv)
{
    const char *use = argv[argc - 1];
    if (strcmp(use, "pools") == 0)
        use_pools();
    else if (strcmp(use, "threads") == 0)
        use_threads();
    else if (strcmp(use, "names") == 0)
        use_many_names();
    else if (strcmp(use, "marks") == 0)
        use_marks();
    else if (strcmp(use, "windows") == 0)
        return use_windows();
    else if (strcmp(use, "snapshot") == 0)
        return use_snapshot();
    else
        print_difference();
    return 0;
}

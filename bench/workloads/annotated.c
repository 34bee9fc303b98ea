/* annotated leaks|pool COUNT: leaks blocks under heaptrace, or reports those of an arena. */
#include <heapledger.h>
#include <heaptrace.h>

enum { BLOCK = 24, BLOCKS_IN_ARENA = 1000 };

static void *volatile kept;

static void leak(long count)
{
    init_heap_trace();
    for (long i = 0; i < count; i++)
        kept = malloc(BLOCK);
}

static void fill_arenas(long count)
{
    static char arena[BLOCKS_IN_ARENA][BLOCK];
    static struct heapledger_pool pool;
    for (long i = 0; i < count; i++) {
        if (i % BLOCKS_IN_ARENA == 0)
            heapledger_pool_create(&pool, "arena");
        heapledger_pool_alloc(&pool, arena[i % BLOCKS_IN_ARENA], BLOCK);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    (strcmp(argv[1], "leaks") == 0 ? leak : fill_arenas)(strtol(argv[2], NULL, 10));
    return 0;
}

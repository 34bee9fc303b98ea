/* A malloc whose variables would keep every block alive: it lists them all, remembers each thread's
 * last one, and cuts them from a static arena or, with MAPPED, from one that it is given. */
#include <string.h>
#include <sys/mman.h>

enum { ARENA_SIZE = 1 << 30, MOST_BLOCKS = 4096, ALIGNMENT = 32 };

static struct {
    char *start;
    size_t room, size;
    int is_free;
} blocks[MOST_BLOCKS];
static size_t block_count, used = ALIGNMENT;
static __thread void *volatile last;

#ifdef MAPPED
static char *arena;

__attribute__((constructor)) static void provide(void)
{
    arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}
#else
static _Alignas(ALIGNMENT) char arena[ARENA_SIZE];
#endif

/* The program's, though malloc reads them. */
void *volatile tenant;
__thread void *volatile thread_tenant;

static size_t index_of(const void *block)
{
    size_t i = 0;
    while (blocks[i].start != block)
        i++;
    return i;
}

__attribute__((noinline)) void *malloc(size_t size)
{
    size += tenant && thread_tenant;
    size_t i = 0;
    while (i < block_count && !(blocks[i].is_free && blocks[i].room - size < 100))
        i++;
    if (i == block_count) {
        blocks[block_count++].start = arena + used;
        blocks[i].room = size;
        used += (size + ALIGNMENT) & -ALIGNMENT;
    }
    blocks[i].size = size;
    blocks[i].is_free = 0;
    return last = blocks[i].start;
}

__attribute__((noinline)) void free(void *block)
{
    if (block)
        blocks[index_of(block)].is_free = 1;
}

__attribute__((noinline)) void *calloc(size_t count, size_t size)
{
    return memset(malloc(count * size), 0, count * size);
}

__attribute__((noinline)) void *realloc(void *old, size_t size)
{
    size_t old_size = old ? blocks[index_of(old)].size : 0;
    void *block = memcpy(malloc(size), old, old_size < size ? old_size : size);
    free(old);
    return block;
}

size_t malloc_usable_size(void *block)
{
    return blocks[index_of(block)].room;
}

__attribute__((noinline)) int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = malloc(size);
    return alignment > ALIGNMENT;
}

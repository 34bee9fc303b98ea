/* random_graph SEED: builds a random graph of blocks and exits with it. Each block comes from a
 * function of its own, `make_N`. It prints "block N SIZE", "FROM -> N" for each pointer into a
 * block, and nothing for the decoys: pointers past an end, unaligned, or in freed memory. */
#include "leaks/scenario.h"

#include <stdint.h>
#include <sys/mman.h>

enum { MOST_BLOCKS = 24, SLOTS = 4, LARGE = 9 << 20, MAPPING = 1 << 16 };

#define MAKER(n)                                                                                   \
    static APART void *make_##n(size_t size)                                                       \
    {                                                                                              \
        __asm__ volatile("" : : "r"(n)); /* Or the compiler would merge them. */                   \
        return use(calloc(1, size));                                                               \
    }
#define NAME(n) make_##n,
#define EACH(X)                                                                                    \
    X(0)                                                                                           \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)   \
        X(18) X(19) X(20) X(21) X(22) X(23)
EACH(MAKER)
static void *(*const makers[MOST_BLOCKS])(size_t) = {EACH(NAME)};

void *first_global[SLOTS], *second_global[SLOTS];
__thread void *thread_local[SLOTS];

static unsigned seed;
static size_t block_count, sizes[MOST_BLOCKS];
static volatile uintptr_t hidden[MOST_BLOCKS]; /* Inverted, so that they are no pointers. */

static size_t random_below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

/* Each of a few words, which are spread over the whole, may get a pointer or a decoy. */
static void scatter_pointers(const char *name, void *memory, size_t size, size_t percent)
{
    size_t words = size / sizeof(uintptr_t), slots = words < SLOTS ? words : SLOTS;
    for (size_t slot = 0; slot < slots; slot++) {
        volatile uintptr_t *word = (uintptr_t *)memory + (slot + 1) * words / slots - 1;
        size_t target = random_below(block_count);
        if (random_below(100) < percent) {
            *word = ~hidden[target] + (random_below(2) ? random_below(sizes[target]) : 0);
            printf("%s -> %zu\n", name, target);
        } else if (random_below(4) == 0) {
            *word = ~hidden[target] + sizes[target];
        }
    }
}

static void leave_decoys(void)
{
    uintptr_t *freed = use(malloc(200)), address = ~hidden[random_below(block_count)];
    freed[10] = address;
    free(use(freed));
    static char unaligned[2 * sizeof address] __attribute__((aligned(sizeof address)));
    memcpy(unaligned + sizeof address / 2, &address, sizeof address);
    use(unaligned);
}

static APART void build(void **stack)
{
    block_count = 1 + random_below(MOST_BLOCKS);
    for (size_t i = 0; i < block_count; i++) {
        sizes[i] = 9 + random_below(random_below(12) ? 200 : LARGE);
        hidden[i] = ~(uintptr_t)makers[i](sizes[i]);
        printf("block %zu %zu\n", i, sizes[i]);
    }
    size_t percent = 15 + random_below(40);
    for (size_t i = 0; i < block_count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        scatter_pointers(name, (void *)~hidden[i], sizes[i], percent);
    }
    void *mapping = mmap(NULL, MAPPING, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    scatter_pointers("first_global", first_global, sizeof first_global, 15);
    scatter_pointers("second_global", second_global, sizeof second_global, 15);
    scatter_pointers("thread_local", thread_local, sizeof thread_local, 15);
    scatter_pointers("stack", stack, SLOTS * sizeof *stack, 15);
    scatter_pointers("mapping", mapping, MAPPING, 15);
    leave_decoys();
}

int main(int argc, char **argv)
{
    void *stack[SLOTS] = {0};
    seed = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    build(use(stack));
    exit(use(stack) == NULL);
}

/* linked BLOCKS SHAPE [stay]: exits with blocks of 96 bytes that point to each other in one of the
 * shapes below. Prints how long it had run by then, in nanoseconds. If it stays, that is until its
 * input ends. */
#include "workload.h"

enum { WORDS = 12 };
enum shape { LIST, RANDOM_LINKS, TREE, HASH_TABLE, SHUFFLED_LIST, LOST_TREE };

static void *volatile root;

static size_t random_below(size_t limit)
{
    static uint64_t state;
    return next_random(&state) % limit;
}

static void ***allocate_nodes(size_t count, int shuffled)
{
    void ***nodes = calloc(count, sizeof *nodes);
    for (size_t i = 0; i < count; i++) {
        size_t place = shuffled ? random_below(i + 1) : i;
        nodes[i] = nodes[place];
        nodes[place] = calloc(WORDS, sizeof(void *));
    }
    return nodes;
}

/* Links node `i` with earlier ones. */
static void link_node(void ***nodes, size_t i, enum shape shape)
{
    switch (shape) {
    case LIST:
        nodes[i][0] = nodes[i - 1];
        break;
    case RANDOM_LINKS:
        nodes[i][0] = nodes[random_below(i)];
        break;
    case TREE:
    case LOST_TREE:
        nodes[(i - 1) / 2][(i - 1) % 2] = nodes[i];
        nodes[i][2] = nodes[(i - 1) / 2];
        break;
    case HASH_TABLE:
        break;
    case SHUFFLED_LIST:
        nodes[i][0] = nodes[i - 1];
        nodes[i - 1][1] = nodes[i];
        break;
    }
}

static void *chain_in_buckets(void ***nodes, size_t count)
{
    size_t width = count / 2 + 1;
    void **buckets = calloc(width, sizeof *buckets);
    for (size_t i = 0; i < count; i++) {
        void **bucket = &buckets[random_below(width)];
        nodes[i][0] = *bucket;
        *bucket = nodes[i];
    }
    return buckets;
}

static __attribute__((noinline)) void build(size_t count, enum shape shape)
{
    void ***nodes = allocate_nodes(count, shape >= TREE);
    for (size_t i = 1; i < count; i++)
        link_node(nodes, i, shape);
    root = shape == RANDOM_LINKS ? nodes
           : shape == HASH_TABLE ? chain_in_buckets(nodes, count)
           : shape == TREE       ? nodes[0]
           : shape == LOST_TREE  ? NULL
                                 : nodes[count - 1];
    if (root != nodes)
        free(nodes);
}

int main(int argc, char **argv)
{
    long start_ns = now_ns();
    size_t count = argument(argc, argv, 1);
    if (count)
        build(count, (enum shape)argument(argc, argv, 2));
    printf("%ld\n", now_ns() - start_ns);
    if (argc > 3) {
        fflush(stdout);
        getchar();
    }
    return 0;
}

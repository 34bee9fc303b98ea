/* Builds seeded structures, prints how many blocks each type should have, and waits. */
#include "objects/typed.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEW(type) ((struct type *)make(#type, sizeof(struct type)))

typedef struct {
    double x, y, z;
} point;

struct item {
    struct item *next;
    char *label;
    struct hidden *hidden;
};

struct tree {
    struct tree *children[2], *parent;
    struct {
        int depth;
        point *place;
    } detail;
};

struct leaf {
    long weight[5];
};

struct row {
    long key;
    struct leaf *leaf;
};

struct text {
    size_t length;
    char letters[];
};

struct apple {
    struct leaf *leaf;
    long sort[8];
};

struct pear {
    struct leaf *leaf;
    long shape[8];
};

struct base {
    struct leaf *leaf;
    long kind[2];
};

struct derived {
    struct base base;
    long more[6];
};

struct {
    struct item *items;
    struct tree *root;
    struct text *texts[300];
    struct {
        struct row *rows;
        size_t count;
    } table;
    struct {
        struct leaf **leaves;
        size_t length, room;
    } stack;
    struct {
        struct row *start, *end, *limit;
    } range;
} world;

/* None of these says what its block is. */
struct {
    void *anything;
    union {
        struct apple *apple;
        struct pear *pear;
    } either;
    struct apple *as_apple;
    struct pear **as_pear;
    struct base *base;
    struct leaf *too_small;
} traps;

point *grid;
__thread struct apple *cached;

__attribute__((noinline)) void *make(const char *type, unsigned long size)
{
    if (type)
        printf("%s\n", type);
    return calloc(1, size);
}

static struct tree *grow(struct tree *parent, int depth)
{
    struct tree *tree = NEW(tree);
    *tree = (struct tree){.parent = parent, .detail = {depth, make("point", sizeof(point))}};
    for (int i = 0; i < 2 && depth < 6; i++)
        tree->children[i] = random() % 4 ? grow(tree, depth + 1) : NULL;
    return tree;
}

static void fill_world(void)
{
    for (long i = 2 + random() % 20; i > 0; i--) {
        struct item *item = NEW(item);
        *item = (struct item){world.items, make("char[]", 2 + random() % 90), hidden_create()};
        world.items = item;
    }
    world.root = grow(NULL, 0);
    for (long i = 2 + random() % 20; i > 0; i--) {
        world.texts[i * 13] = make("text", sizeof(struct text) + random() % 200);
    }
    world.table.count = 3 + random() % 30;
    world.table.rows = make("row[]", world.table.count * sizeof(struct row));
    for (size_t i = 0; i < world.table.count; i++)
        world.table.rows[i] = (struct row){random(), NEW(leaf)};
    world.stack.room = 33;
    world.stack.leaves = make("leaf*[]", world.stack.room * sizeof(struct leaf *));
    for (long i = 2 + random() % 20; i > 0; i--) {
        world.stack.leaves[world.stack.length++] = NEW(leaf);
    }
    world.stack.leaves[world.stack.length] = make(NULL, sizeof(struct leaf));
    struct row *rows = make("row[]", 5 * sizeof *rows);
    world.range = (__typeof__(world.range)){rows, rows + 1, rows + 5};
    rows[0].leaf = NEW(leaf);
    rows[1].leaf = make(NULL, sizeof(struct leaf));
    grid = make("point[]", 101 * sizeof(point));
#ifdef __x86_64__
    cached = NEW(apple);
#endif
}

static void set_traps(void)
{
    traps.anything = make(NULL, sizeof(struct apple));
    traps.either.apple = make(NULL, sizeof(struct apple));
    traps.as_apple = make(NULL, sizeof(struct apple));
    traps.as_apple->leaf = make(NULL, sizeof(struct leaf));
    traps.as_pear = make("pear*[]", 3 * sizeof(struct pear *));
    traps.as_pear[0] = (struct pear *)traps.as_apple;
    traps.base = make(NULL, sizeof(struct derived));
    traps.base->leaf = NEW(leaf);
    traps.too_small = make(NULL, sizeof(long));
}

static pthread_barrier_t ready;

static void *work(void *unused)
{
    struct pear *mine = NEW(pear);
    pthread_barrier_wait(&ready);
    pause();
    free(mine);
    return unused;
}

int main(int count, char **arguments)
{
    srandom(count > 1 ? atoi(arguments[1]) : 0);
    fill_world();
    set_traps();
    struct row local = {1, NEW(leaf)};
    pthread_t thread;
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&ready);
    printf("ready %d\n", getpid());
    fflush(stdout);
    getchar();
    free(local.leaf);
}

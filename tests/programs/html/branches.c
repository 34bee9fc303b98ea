/* With annex.c: a parent, five forked workers of different sizes, and a site with many callers. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { WORKERS = 5, STEPS = 30 };

void open_annex(void);

static void *volatile kept[256], *volatile passing;
static volatile int count;

KEPT static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

KEPT static void *xcalloc(size_t size)
{
    void *block = xmalloc(size);
    passing = NULL;
    return block;
}

KEPT static void keep(size_t size)
{
    void *block = xcalloc(size);
    kept[count++] = block;
}

KEPT static void stock(void)
{
    kept[count++] = malloc(30000);
    kept[count++] = malloc(10000);
}

KEPT static void sell(size_t size)
{
    keep(size);
    passing = NULL;
}

/* Six stacks of one caller, each smaller than that of lend(). */
KEPT static void trade(void)
{
    sell(1000);
    sell(1001);
    sell(1002);
    sell(1003);
    sell(1004);
    sell(1005);
    passing = NULL;
}

KEPT static void lend(void)
{
    keep(2000);
    passing = NULL;
}

KEPT static void work(size_t size)
{
    for (int i = 0; i < STEPS; i++) {
        keep(size);
        usleep(10000);
    }
}

/* Each is a site of its own, to fill more than a table's first page. */
#define ONE(n)                                                                                     \
    KEPT static void shelf_##n(void)                                                               \
    {                                                                                              \
        kept[count++] = malloc(n);                                                                 \
    }
#define CALL(n) shelf_##n();
#define EIGHT(each, n)                                                                             \
    each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8)
#define ALL(each)                                                                                  \
    EIGHT(each, 1)                                                                                 \
    EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4) EIGHT(each, 5) EIGHT(each, 6) EIGHT(each, 7)
ALL(ONE)

int main(void)
{
    for (size_t i = 1; i <= WORKERS; i++)
        if (fork() == 0) {
            work(i * 100);
            exit(0);
        }
    stock();
    open_annex();
    trade();
    lend();
    ALL(CALL)
    while (wait(NULL) > 0)
        continue;
    return 0;
}

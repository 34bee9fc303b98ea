/* table ROWS [LEAKED]: holds a header of 4,000 bytes and ROWS rows of 1,000, and leaks LEAKED
 * bytes. With -DREBUILT, its lines and addresses have moved, and it also builds an index of 300
 * bytes. */
#include <stdlib.h>

#define FRAME __attribute__((noinline))

static void *volatile held[1000], *volatile lost;
static volatile int count;

#ifdef REBUILT
static FRAME void build_index(void)
{
    held[count++] = malloc(300);
}
#line 100
#endif

static FRAME void parse_row(void)
{
    held[count++] = malloc(1000);
}

static FRAME void load_table(int rows)
{
    held[count++] = malloc(4000);
    while (rows-- > 0)
        parse_row();
    count += 0;
}

static FRAME void forget(size_t size)
{
    lost = malloc(size);
    lost = NULL;
}

int main(int argc, char **argv)
{
    if (argc > 2)
        forget((size_t)atoi(argv[2]));
    load_table(atoi(argv[1]));
#ifdef REBUILT
    build_index();
#endif
    while (count > 0)
        free(held[--count]);
    return 0;
}

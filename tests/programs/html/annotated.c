/* Sets a mark and fills a pool, for the page to show. */
#include <heapledger.h>
#include <stdlib.h>
#include <unistd.h>

static char *chunk;

int main(void)
{
    static struct heapledger_pool pool;
    chunk = malloc(100000);
    heapledger_pool_create(&pool, "<i>cards</i>");
    for (size_t i = 0; i < 30; i++)
        heapledger_pool_alloc(&pool, chunk + 100 * i, 100);
    usleep(50000);
    heapledger_mark("<u>filled</u>");
    usleep(50000);
    return 0;
}

/* Has something for each view of the page: growth, a passing peak, churn, a thread and a leak.
 * Its argument is the number of books. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { BOOK_BYTES = 100000, BOOKS = 40 };

struct book {
    struct book *next;
};

static struct book *volatile shelf;
static void *volatile titles, *volatile passing;

KEPT static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

KEPT static void shelve(void)
{
    struct book *book = xmalloc(BOOK_BYTES); /* </script><!-- stays text */
    memset(book, 1, BOOK_BYTES);
    book->next = shelf;
    shelf = book;
}

KEPT static void borrow(size_t size)
{
    passing = malloc(size);
    free(passing);
    passing = NULL;
}

KEPT static void *index_titles(void *result)
{
    pthread_setname_np(pthread_self(), "<b>indexer</b>");
    titles = malloc(300000);
    return result;
}

KEPT static void mislay(void)
{
    for (int i = 0; i < 10; i++)
        passing = malloc(700);
    passing = NULL;
}

/* The tests rename it to markup. */
KEPT static void oddly_named(void)
{
    static void *volatile kept;
    kept = malloc(200000);
    passing = kept;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, index_titles, NULL);
    pthread_join(thread, NULL);
    oddly_named();
    mislay();
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : BOOKS; i > 0; i--) {
        shelve();
        for (int j = 0; j < 50; j++)
            borrow(64);
        usleep(8000);
    }
    borrow(1000000);
    return 0;
}

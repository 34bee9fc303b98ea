/* Keeps one list and loses another. Each block links the next in the last word that it may use. */
#include "leaks/scenario.h"

void *ALLOCATE(size_t size);
size_t USABLE_SIZE(void *block);

static void *volatile list;

static APART void *make_list(void)
{
    void *next = NULL;
    for (size_t size = 1; size < 60000; size += 1 + size / 16) {
        void **block = ALLOCATE(size);
        block[USABLE_SIZE(block) / sizeof *block - 1] = next;
        next = block;
    }
    return next;
}

static APART void keep(void)
{
    list = make_list();
}

static APART void lose(void)
{
    use(make_list());
}

int main(void)
{
    lose();
    keep();
    return 0;
}

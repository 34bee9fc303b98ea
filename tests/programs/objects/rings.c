/* Loses a ring, a pair, a doubly linked list and a chain. Only the chain has no loop. */
#include <stdlib.h>

struct node {
    struct node *volatile next, *volatile previous;
};

#define APART __attribute__((noinline)) static

APART void lose_ring(void)
{
    struct node *first = NULL, *last = NULL;
    for (int i = 0; i < 100; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = last;
        last = node;
        first = first ?: node;
    }
    first->next = last;
}

APART struct node *new_child(struct node *parent)
{
    struct node *child = calloc(1, sizeof *child);
    child->previous = parent;
    return child;
}

APART void lose_pair(void)
{
    struct node *parent = calloc(1, sizeof *parent);
    parent->next = new_child(parent);
}

APART void lose_list(void)
{
    struct node *last = NULL;
    for (int i = 0; i < 100; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->previous = last;
        if (last)
            last->next = node;
        last = node;
    }
}

APART void lose_chain(void)
{
    struct node *last = NULL;
    for (int i = 0; i < 100; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = last;
        last = node;
    }
}

APART void wipe_stack(void)
{
    volatile char below[1 << 14] = {0};
    (void)below;
}

int main(void)
{
    lose_ring();
    lose_pair();
    lose_list();
    lose_chain();
    wipe_stack();
}

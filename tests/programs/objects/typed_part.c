/* A struct that only this unit defines, and one that has the name of another unit's. */
#include "objects/typed.h"

struct item {
    char padding[88];
    struct secret *secret;
};

struct secret {
    char text[56];
};

struct hidden {
    long id[4];
    struct item *item;
};

struct hidden *hidden_create(void)
{
    struct hidden *hidden = make("hidden", sizeof *hidden);
    hidden->item = make("item", sizeof *hidden->item);
    hidden->item->secret = make("secret", sizeof(struct secret));
    return hidden;
}

/* Keeps the highest-scoring of the sites that it is offered. */
#ifndef FORMATS_FOLDER_SHORTLIST_H
#define FORMATS_FOLDER_SHORTLIST_H

#include <stdint.h>

struct candidate {
    uint32_t image; /* Counted from zero, oldest first. */
    uint32_t site;  /* The ledger's id in that image. */
    uint64_t score;
};

/* `list` is a binary heap of `count` candidates, lowest first, with room for `capacity`. Returns
 * the new count. */
uint64_t shortlist_offer(struct candidate *list, uint64_t count, uint64_t capacity,
                         struct candidate candidate);

#endif

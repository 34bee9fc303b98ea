/* Weaves an image's Python stacks into its native ones, so that a site has one stack.
 *
 * Each native frame of the evaluator comes after the Python frames that it runs, so those are
 * shared by all its instructions. They are matched from the leaf, since either stack may have lost
 * its root. The profile gets only the stacks that are asked for.
 */
#ifndef FORMATS_LEDGER_PYTHON_STACKS_H
#define FORMATS_LEDGER_PYTHON_STACKS_H

#include "formats/ledger/stacks.h"

struct python_stacks {
    struct stack_merger *merger;
    GArray *native, *python; /* struct strand, by the ledger's id. */
    /* Of the stack in progress, which fills them from the end. */
    struct strand **strands;
    uint32_t *ids;
    uint64_t budget; /* Bounds the work on a damaged ledger, in frames. */
    bool has_cut;    /* The profile had no room for a whole one. */
};

/* Takes the place of stack_merger_add_stacks(). False if the image is damaged. */
bool python_stacks_init(struct python_stacks *stacks, struct stack_merger *merger,
                        struct ledger_file *file, const struct image *image,
                        const struct id_map *map);
void python_stacks_deinit(struct python_stacks *stacks);

/* Returns none if the site has no stack, or a damaged one. */
struct stack_id python_stacks_weave(struct python_stacks *stacks, struct ledger_site site);

#endif

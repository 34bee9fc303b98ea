/* Weaves an image's Python stacks into its native ones, so that a site has one stack.
 *
 * Each native frame of the evaluator is followed by the Python frames that it runs. They are
 * matched from the leaf, since either stack may have lost its root.
 */
#ifndef FORMATS_LEDGER_PYTHON_STACKS_H
#define FORMATS_LEDGER_PYTHON_STACKS_H

#include "formats/ledger/stacks.h"

struct python_stacks {
    struct stack_merger *merger;
    struct ledger_python python;
    GArray *frames;    /* struct python_frame, by the ledger's id less one. */
    GArray *stacks;    /* struct ledger_stack, likewise. */
    GHashTable *woven; /* By the profile's native stack and the ledger's Python stack. */
    GArray *pending;
};

/* Call after the image's native stacks have been added. False if it is damaged. */
bool python_stacks_init(struct python_stacks *stacks, struct stack_merger *merger,
                        struct ledger_file *file, const struct image *image);
void python_stacks_deinit(struct python_stacks *stacks);

struct stack_id python_stacks_weave(struct python_stacks *stacks, struct stack_id native,
                                    uint32_t python);

#endif

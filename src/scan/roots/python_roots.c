#include "scan/roots/python_roots.h"

#include <string.h>

enum { FIRST_WITH_IMMORTALS = 12 };

struct object_head {
    int32_t references; /* Negative if it is immortal. */
    uint32_t flags;
    uint64_t type;
};

void python_roots_link(struct pointers *pointers, const struct ledger_python *python)
{
    if (python->state != LEDGER_PYTHON_FOLLOWED || python->minor < FIRST_WITH_IMMORTALS)
        return;
    const struct block_table *blocks = pointers->blocks;
    struct object_head head;
    for (uint32_t first = 0, end; first < blocks->count; first = end) {
        uint64_t start = blocks->starts[first];
        for (end = first + 1; end < blocks->count; end++)
            if (blocks->starts[end] + sizeof head - start > POINTERS_WINDOW_SIZE ||
                blocks->starts[end] - blocks->starts[end - 1] > POINTERS_WIDEST_GAP)
                break;
        address_space_read(pointers->space, start, pointers->window,
                           blocks->starts[end - 1] + sizeof head - start);
        for (uint32_t block = first; block < end; block++) {
            memcpy(&head, (const char *)pointers->window + (blocks->starts[block] - start),
                   sizeof head);
            if (blocks->sizes[block] > sizeof head && head.references < 0 &&
                head.type == python->string_type)
                graph_add_edge(pointers->graph, block);
        }
    }
}

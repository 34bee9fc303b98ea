#include "formats/log/blocks.h"

void log_blocks_deinit(struct log_blocks *blocks)
{
    log_table_deinit(&blocks->live);
    log_table_deinit(&blocks->owing);
    blocks->owed = 0;
}

static void pay(struct log_blocks *blocks, struct log_entry *debt)
{
    blocks->owed--;
    if (debt->id == 1)
        log_table_remove(&blocks->owing, debt);
    else
        debt->id--;
}

/* Returns the block's size. */
static uint64_t release(struct log_blocks *blocks, struct event *event, uint64_t address,
                        struct log_entry *released)
{
    struct log_entry *block = log_table_find(&blocks->live, address);
    if (event->failed)
        return block ? block->amount : 0;
    struct log_entry *debt = blocks->owed ? log_table_find(&blocks->owing, address) : NULL;
    bool in_place = event->kind == EVENT_REALLOCATE && event->block == address;
    if (debt && !(in_place && block)) {
        uint64_t size = debt->amount;
        pay(blocks, debt);
        return size;
    }
    event->unknown = !block;
    if (block) {
        *released = *block;
        log_table_remove(&blocks->live, block);
    }
    return released->amount;
}

struct log_departures log_blocks_apply(struct log_blocks *blocks, struct event *event,
                                       uint32_t owner)
{
    struct log_departures gone = {0};
    if (event->kind == EVENT_FREE && event->block)
        event->size = release(blocks, event, event->block, &gone.released);
    if (event->kind == EVENT_REALLOCATE)
        event->old_size = release(blocks, event, event->old_block, &gone.released);
    if (!event_makes_block(event))
        return gone;

    struct log_entry *block = log_table_claim(&blocks->live, event->block);
    if (block->id) {
        gone.displaced = *block;
        struct log_entry *debt = log_table_claim(&blocks->owing, event->block);
        debt->amount = block->amount;
        debt->id += debt->id < UINT32_MAX;
        blocks->owed++;
    }
    block->amount = event->size;
    block->id = owner;
    return gone;
}

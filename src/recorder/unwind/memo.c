#include "recorder/unwind/memo.h"

#include "recorder/memory.h"

#include <string.h>

/* A full memo is emptied, and grows until it has the largest size. */
enum {
    FIRST_SIZE = 8 << 10,
    LARGEST_SIZE = 2 << 20,
    GROWTH = 4,
    BYTES_PER_SLOT = 64,
    SLOTS_PER_RECORD = 4,
};

static size_t slot_count(const struct memo *memo)
{
    return memo->size / BYTES_PER_SLOT;
}

static bool replace_memory(struct memo *memo, size_t size)
{
    struct memo_record **slots = memory_create(size);
    if (!slots)
        return false;
    memo_deinit(memo);
    *memo = (struct memo){.slots = slots, .size = size};
    memo->shift = 64 - __builtin_ctzl(slot_count(memo));
    memo_clear(memo);
    return true;
}

bool memo_init(struct memo *memo)
{
    return replace_memory(memo, FIRST_SIZE);
}

void memo_deinit(struct memo *memo)
{
    memory_destroy(memo->slots, memo->size);
}

void memo_clear(struct memo *memo)
{
    memset(memo->slots, 0, slot_count(memo) * sizeof(void *));
    memo->next = (char *)(memo->slots + slot_count(memo));
    memo->count = 0;
}

/* The last group is filled up with repeats. Fails if a word is too far from sp. */
static bool copy_witnesses(struct memo_record *record, const struct witness *witnesses,
                           size_t count)
{
    const struct witness *witness = witnesses + count;
    for (size_t i = 0; i < record->group_count * (size_t)MEMO_GROUP; i++) {
        witness -= witness != witnesses;
        intptr_t offset = (intptr_t)((uintptr_t)witness->slot - record->sp);
        if (offset != (int32_t)offset)
            return false;
        record->groups[i / MEMO_GROUP].offsets[i % MEMO_GROUP] = (int32_t)offset;
        record->groups[i / MEMO_GROUP].values[i % MEMO_GROUP] = witness->value;
    }
    return true;
}

void memo_add(struct memo *memo, const struct trail *trail, unsigned call, struct posting posting)
{
    const struct trail_frame *leaf = trail_leaf(trail);
    size_t group_count = (leaf->witness_count + MEMO_GROUP - 1) / MEMO_GROUP;
    size_t size = sizeof(struct memo_record) + group_count * sizeof(struct memo_group);
    if (!trail->witnessed || size > LARGEST_SIZE / 16)
        return;
    if (size > (size_t)((char *)memo->slots + memo->size - memo->next) ||
        memo->count >= slot_count(memo) / SLOTS_PER_RECORD) {
        if (memo->size == LARGEST_SIZE || !replace_memory(memo, memo->size * GROWTH))
            memo_clear(memo);
        return;
    }
    struct memo_record *record = (struct memo_record *)memo->next;
    *record = (struct memo_record){
        .tag = memo_tag(leaf->at.pc, call),
        .sp = leaf->at.sp,
        .fp = leaf->at.fp,
        .account = posting.account,
        .site = posting.site,
        .group_count = group_count,
        .needs_fp = leaf->needs_fp,
    };
    if (!copy_witnesses(record, trail->witnesses, leaf->witness_count))
        return;
    memo->next += size;
    memo->count++;
    *memo->vacancy = record;
}

#include "recorder/unwind/memo.h"

#include "ledger/shadow_layout.h"
#include "recorder/support/memory.h"

#include <string.h>

/* A full memo is emptied, and grows until it has the largest size. */
enum {
    FIRST_SIZE = 8 << 10,
    LARGEST_SIZE = 512 << 10,
    GROWTH = 4,
    BYTES_PER_SLOT = 64,
    SLOTS_PER_RECORD = 4,
    MOST_PROBES = 8,
    /* A record that waits longer for its use has left the cache, and unwinding is quicker. */
    SOON = 64 << 10,
    MISSES_PER_JUDGEMENT = 512,
    FEWEST_HITS = 2 * MISSES_PER_JUDGEMENT,
    /* An interpreter's rare stacks come in bursts, and a compiler's never end. */
    SHORTEST_REST = 512,
    MOST_DOUBLINGS = 6,
};

static uint32_t slot_count(const struct memo *memo)
{
    return memo->size / BYTES_PER_SLOT;
}

static uint32_t *slots(const struct memo *memo)
{
    return (uint32_t *)(memo->memory + sizeof(struct memo_record));
}

static void forget_records(struct memo *memo)
{
    memset(memo->guesses, 0, sizeof memo->guesses);
    memo->used = sizeof(struct memo_record) + slot_count(memo) * sizeof(uint32_t);
    memo->count = 0;
}

static bool replace_memory(struct memo *memo, uint32_t size)
{
    char *memory = memory_create(size);
    if (!memory)
        return false;
    memory_destroy(memo->memory, memo->size);
    memo->memory = memory;
    memo->size = size;
    forget_records(memo);
    return true;
}

bool memo_init(struct memo *memo)
{
    return replace_memory(memo, FIRST_SIZE);
}

void memo_deinit(struct memo *memo)
{
    memory_destroy(memo->memory, memo->size);
    memory_destroy(memo->offers, memo->offer_capacity * sizeof *memo->offers);
}

void memo_clear(struct memo *memo)
{
    memset(slots(memo), 0, slot_count(memo) * sizeof(uint32_t));
    forget_records(memo);
}

static void learn_guess(struct memo *memo, const struct memo_record *record, unsigned call)
{
    uint32_t place = (const char *)record - memo->memory;
    /* Only Python's hooks expect a guess without an account, or with a site that no head holds. */
    if ((record->account && record->site < SHADOW_PLAIN_SITES) || call & PYTHON_CALL)
        memo->guesses[memo_guess_index(memo->context, record->tag, record->sp)] = place;
    memo->context = (uint32_t)(uintptr_t)record;
}

static void judge(struct memo *memo)
{
    if (memo->hits < FEWEST_HITS) {
        memset(memo->guesses, 0, sizeof memo->guesses);
        memo->rest = SHORTEST_REST << memo->doublings;
        memo->doublings += memo->doublings < MOST_DOUBLINGS;
    } else {
        memo->doublings = 0;
    }
    memo->hits = memo->misses = 0;
}

const struct memo_record *memo_search(struct memo *memo, unsigned call, uintptr_t pc, uintptr_t sp,
                                      uintptr_t fp)
{
    uintptr_t tag = memo_tag(pc, call);
    uint64_t key = tag ^ sp << 20;
    uint32_t *slot = NULL;
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        key *= UINT64_C(0x9e3779b97f4a7c15);
        slot = &slots(memo)[(key >> 32) * slot_count(memo) >> 32];
        if (!*slot)
            break;
        const struct memo_record *record = (const void *)(memo->memory + *slot);
        if (record->tag != tag || record->sp != sp)
            continue;
        uintptr_t difference = memo_compare(record, sp, &fp);
        if (!difference) {
            learn_guess(memo, record, call);
            memo->hits++;
            return record;
        }
        key += difference;
    }
    memo->vacancy = slot;
    if (++memo->misses == MISSES_PER_JUDGEMENT)
        judge(memo);
    return NULL;
}

/* Fails if a word is too far from sp. */
static bool copy_witnesses(struct memo_record *record, const struct witness *witnesses)
{
    for (size_t i = 0; i < record->witness_count; i++) {
        intptr_t offset = (intptr_t)((uintptr_t)witnesses[i].slot - record->sp);
        if (offset != (int32_t)offset)
            return false;
        record->witnesses[i] = (struct memo_witness){(int32_t)offset, witnesses[i].value};
    }
    return true;
}

static bool comes_again_soon(struct memo *memo, uint32_t id, size_t size)
{
    if (id >= memo->offer_capacity &&
        !memory_reserve(&memo->offers, &memo->offer_capacity, id + 1, sizeof *memo->offers))
        return false;
    bool soon = memo->offers[id] && memo->clock - memo->offers[id] < SOON;
    memo->offers[id] = memo->clock += size;
    return soon;
}

void memo_offer(struct memo *memo, const struct trail *trail, unsigned call,
                struct attribution attribution, uint32_t id)
{
    const struct trail_frame *leaf = trail_leaf(trail);
    size_t size =
        offsetof(struct memo_record, witnesses) + leaf->witness_count * sizeof(struct memo_witness);
    size = size < sizeof(struct memo_record) ? sizeof(struct memo_record) : size;
    size += -size % _Alignof(struct memo_record);
    if (!trail->witnessed || size > UINT16_MAX || !comes_again_soon(memo, id, size))
        return;
    if (size > memo->size - memo->used || memo->count >= slot_count(memo) / SLOTS_PER_RECORD) {
        if (memo->size == LARGEST_SIZE || !replace_memory(memo, memo->size * GROWTH))
            memo_clear(memo);
        return;
    }
    struct memo_record *record = (struct memo_record *)(memo->memory + memo->used);
    *record = (struct memo_record){
        .tag = memo_tag(leaf->at.pc, call),
        .sp = leaf->at.sp,
        .fp = leaf->at.fp,
        .account = attribution.account,
        .site = attribution.site,
        .head = shadow_head_of_site(attribution.site),
        .witness_count = leaf->witness_count,
        .quick_count = leaf->needs_fp || leaf->witness_count > MEMO_UNROLLED ? MEMO_NOT_QUICK
                                                                             : leaf->witness_count,
        .needs_fp = leaf->needs_fp,
    };
    if (!copy_witnesses(record, trail->witnesses))
        return;
    *memo->vacancy = memo->used;
    memo->used += size;
    memo->count++;
    learn_guess(memo, record, call);
}

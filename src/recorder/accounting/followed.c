#include "recorder/accounting/followed.h"

#include "recorder/support/map.h"
#include "recorder/support/memory.h"

enum { WAYS = 8, FIRST_BUCKETS = 16 };

struct followed_bucket {
    _Atomic uintptr_t keys[WAYS];
    struct followed_block records[WAYS];
};

/* Where blocks are unknown a leak scan reads all memory, and must not take these for pointers. */
static uintptr_t key_of(const void *block)
{
    return ~(uintptr_t)block;
}

static size_t buckets_in(int tier)
{
    return (size_t)FIRST_BUCKETS << 2 * tier;
}

static struct followed_bucket *bucket_of(struct followed *table, int tier, const void *block)
{
    struct followed_bucket *buckets = table->tiers[tier];
    return buckets ? &buckets[hash_mix((uintptr_t)block) & (buckets_in(tier) - 1)] : NULL;
}

static void exchange(struct followed_block *left, struct followed_block *right)
{
    struct followed_block kept = *left;
    *left = *right;
    *right = kept;
}

bool followed_take(struct followed *table, const void *block, struct followed_block *record)
{
    struct followed_bucket *bucket;
    for (int tier = 0; tier < FOLLOWED_TIERS && (bucket = bucket_of(table, tier, block)); tier++) {
        for (int way = 0; way < WAYS; way++) {
            if (bucket->keys[way] != key_of(block))
                continue;
            exchange(record, &bucket->records[way]);
            /* Pairs with the claim in followed_put(). */
            atomic_store_explicit(&bucket->keys[way], 0, memory_order_release);
            return true;
        }
    }
    return false;
}

bool followed_put(struct followed *table, const void *block, struct followed_block *record)
{
    for (int tier = 0; tier < FOLLOWED_TIERS; tier++) {
        if (!memory_create_once((void *_Atomic *)&table->tiers[tier],
                                buckets_in(tier) * sizeof(struct followed_bucket)))
            return false;
        struct followed_bucket *bucket = bucket_of(table, tier, block);
        for (int way = 0; way < WAYS; way++) {
            uintptr_t holder = bucket->keys[way];
            /* One at the same address was freed where the thread could not be entered. */
            if (holder == key_of(block) ||
                (!holder &&
                 atomic_compare_exchange_strong(&bucket->keys[way], &holder, key_of(block)))) {
                exchange(record, &bucket->records[way]);
                return true;
            }
        }
    }
    return false;
}

void followed_deinit(struct followed *table)
{
    for (int tier = 0; tier < FOLLOWED_TIERS; tier++)
        memory_destroy(table->tiers[tier], buckets_in(tier) * sizeof(struct followed_bucket));
}

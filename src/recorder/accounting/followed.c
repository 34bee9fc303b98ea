#include "recorder/accounting/followed.h"

#include "recorder/support/map.h"
#include "recorder/support/memory.h"

enum { WAYS = 8, FIRST_BUCKETS = 16 };

struct followed_bucket {
    const void *_Atomic blocks[WAYS];
    struct followed_block records[WAYS];
};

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
            if (bucket->blocks[way] != block)
                continue;
            exchange(record, &bucket->records[way]);
            /* Pairs with the claim in followed_put(). */
            atomic_store_explicit(&bucket->blocks[way], NULL, memory_order_release);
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
            const void *holder = bucket->blocks[way];
            /* One at the same address was freed where the thread could not be entered. */
            if (holder == block ||
                (!holder && atomic_compare_exchange_strong(&bucket->blocks[way], &holder, block))) {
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

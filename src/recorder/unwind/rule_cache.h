/* One thread's compiled rules, by return address. It needs no lock until a rule is new.
 *
 * Rules lie in the order in which they were met, so those of one stack share cache lines. Each
 * links to the one that last followed it, which spares most steps of an unwind the search.
 */
#ifndef RECORDER_UNWIND_RULE_CACHE_H
#define RECORDER_UNWIND_RULE_CACHE_H

#include "recorder/unwind/rule.h"

#include <stddef.h>

struct process;

enum { RULE_ID_BITS = 17, RULE_ID_MASK = (1 << RULE_ID_BITS) - 1 };

struct rule_cache {
    struct rule *rules; /* By id, from one. */
    uint32_t *slots;    /* Twice as many links, by hash. */
    size_t mask, count;
    struct process *process;
    struct cfi_machine machine;
};

bool rule_cache_init(struct rule_cache *cache, struct process *process);
void rule_cache_deinit(struct rule_cache *cache);

/* After a module was unloaded: another may come at the same addresses. */
void rule_cache_clear(struct rule_cache *cache);

/* Leaves the address's whole row in the machine. */
bool rule_cache_load_row(struct rule_cache *cache, uintptr_t return_address);

/* The marker for the root of a stack that was cut. */
uint32_t rule_cache_cut_frame(struct rule_cache *cache);

static ALWAYS_INLINE uint64_t rule_hash(uintptr_t return_address)
{
    return return_address * UINT64_C(0x9e3779b97f4a7c15);
}

static ALWAYS_INLINE size_t rule_first_slot(uint64_t hash)
{
    return hash >> 32;
}

/* A link is a rule's id, under some bits of its hash that spare a look at the wrong rule. */
static ALWAYS_INLINE uint32_t rule_link_tag(uint64_t hash)
{
    return hash >> (64 - RULE_LINK_BITS + RULE_ID_BITS) << RULE_ID_BITS;
}

static ALWAYS_INLINE struct rule *rule_follow_link(const struct rule_cache *cache, uint32_t link,
                                                   uintptr_t return_address)
{
    uint32_t id = link ^ rule_link_tag(rule_hash(return_address));
    return id <= RULE_ID_MASK && LIKELY(cache->rules[id].pc == return_address) ? &cache->rules[id]
                                                                               : NULL;
}

COLD struct rule *rule_cache_add(struct rule_cache *cache, uintptr_t return_address);

/* The rule lasts until the next call. If it cannot be had, it ends the stack with FRAME_LOST.
 * `callee` is the rule of the frame below, or for a leaf the zeroed one at id zero. */
static ALWAYS_INLINE struct rule *
rule_cache_get_caller(struct rule_cache *cache, struct rule *callee, uintptr_t return_address)
{
    struct rule *rule = rule_follow_link(cache, callee->likely_caller, return_address);
    for (size_t index = rule_first_slot(rule_hash(return_address)); !rule; index++) {
        uint32_t link = cache->slots[index & cache->mask];
        if (UNLIKELY(!link))
            return rule_cache_add(cache, return_address);
        callee->likely_caller = link;
        rule = rule_follow_link(cache, link, return_address);
    }
    return rule;
}

static inline const struct rule *rule_cache_get(struct rule_cache *cache, uintptr_t return_address)
{
    return rule_cache_get_caller(cache, cache->rules, return_address);
}

#endif

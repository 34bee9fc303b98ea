/* One thread's compiled rules, by return address. It needs no lock until a rule is new.
 *
 * Rules lie in the order in which they were met, so those of one stack share cache lines. Each
 * links to the last few that followed it, which spares most steps of an unwind the search.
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

static ALWAYS_INLINE size_t rule_first_slot(uintptr_t return_address)
{
    return return_address * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* A link is a rule's id, under the address's low bits, which spare a look at the wrong rule. */
static ALWAYS_INLINE uint32_t rule_link_tag(uintptr_t return_address)
{
    return (uint32_t)return_address << RULE_ID_BITS;
}

/* `untagged` is a link less the address's tag. */
static ALWAYS_INLINE bool rule_is_at(const struct rule_cache *cache, uint32_t untagged,
                                     uintptr_t return_address)
{
    if (UNLIKELY(untagged > RULE_ID_MASK))
        return false;
    const struct rule *rule = &cache->rules[untagged];
    PREFETCH_AHEAD(rule, RULES_PER_LINE, false);
    PREFETCH_AHEAD(rule, 2 * RULES_PER_LINE, false);
    return LIKELY(rule->pc == return_address);
}

COLD struct rule *rule_cache_add(struct rule_cache *cache, uintptr_t return_address);

/* The rule lasts until the next call. If it cannot be had, it ends the stack with FRAME_LOST.
 * `callee` is the rule of the frame below, or for a leaf the zeroed one at id zero. */
static ALWAYS_INLINE struct rule *
rule_cache_get_caller(struct rule_cache *cache, struct rule *callee, uintptr_t return_address)
{
    uint32_t *likely = callee->likely_callers;
    uint32_t tag = rule_link_tag(return_address), id = UINT32_MAX;
    /* The least has the right tag if any has, and takes no branch to find. */
#pragma GCC unroll RULE_LIKELY_CALLERS
    for (int i = 0; i < RULE_LIKELY_CALLERS; i++)
        id = (likely[i] ^ tag) < id ? likely[i] ^ tag : id;
    if (rule_is_at(cache, id, return_address))
        return &cache->rules[id];

    size_t index = rule_first_slot(return_address);
    do {
        uint32_t link = cache->slots[index++ & cache->mask];
        if (UNLIKELY(!link))
            return rule_cache_add(cache, return_address);
        id = link ^ tag;
    } while (!rule_is_at(cache, id, return_address));
#pragma GCC unroll RULE_LIKELY_CALLERS
    for (int i = RULE_LIKELY_CALLERS - 1; i > 0; i--)
        likely[i] = likely[i - 1];
    likely[0] = id ^ tag;
    return &cache->rules[id];
}

static inline const struct rule *rule_cache_get(struct rule_cache *cache, uintptr_t return_address)
{
    return rule_cache_get_caller(cache, cache->rules, return_address);
}

#endif

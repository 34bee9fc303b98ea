/* One thread's compiled rules, by return address. It needs no lock until a rule is new. */
#ifndef RECORDER_UNWIND_RULE_CACHE_H
#define RECORDER_UNWIND_RULE_CACHE_H

#include "recorder/unwind/rule.h"

#include <stddef.h>

struct process;

struct rule_cache {
    struct rule *slots;
    size_t mask, count;
    struct process *process;
    struct cfi_machine machine;
};

bool rule_cache_init(struct rule_cache *cache, struct process *process);
void rule_cache_deinit(struct rule_cache *cache);

/* After a module was unloaded: another may come at the same addresses. */
void rule_cache_clear(struct rule_cache *cache);

COLD const struct rule *rule_cache_fill(struct rule_cache *cache, uintptr_t return_address);

/* Leaves the address's whole row in the machine. */
bool rule_cache_load_row(struct rule_cache *cache, uintptr_t return_address);

/* The marker for the root of a stack that was cut. */
uint32_t rule_cache_cut_frame(struct rule_cache *cache);

static inline struct rule *rule_cache_slot(const struct rule_cache *cache, uintptr_t return_address)
{
    for (size_t index = return_address * UINT64_C(0x9e3779b97f4a7c15) >> 40;; index++) {
        struct rule *slot = &cache->slots[index & cache->mask];
        if (LIKELY(slot->pc == return_address) || !slot->pc)
            return slot;
    }
}

/* The rule lasts until the next call. If it cannot be had, it ends the stack with FRAME_LOST. */
static inline const struct rule *rule_cache_get(struct rule_cache *cache, uintptr_t return_address)
{
    const struct rule *slot = rule_cache_slot(cache, return_address);
    return LIKELY(slot->pc == return_address) ? slot : rule_cache_fill(cache, return_address);
}

#endif

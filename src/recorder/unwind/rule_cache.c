#include "recorder/unwind/rule_cache.h"

#include "recorder/lifecycle/process.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/spare_stack.h"
#include "recorder/unwind/inferred_cfi.h"

enum { FIRST_SLOTS = 256, MOST_SLOTS = 2 << RULE_ID_BITS };

static struct rule lost_rule = {.frame = FRAME_LOST, .kind = RULE_ROOT};

static size_t memory_size(size_t slot_count)
{
    return slot_count / 2 * sizeof(struct rule) + slot_count * sizeof(uint32_t);
}

static void enter(struct rule_cache *cache, uint32_t id)
{
    uintptr_t pc = cache->rules[id].pc;
    size_t index = rule_first_slot(pc);
    while (cache->slots[index & cache->mask])
        index++;
    cache->slots[index & cache->mask] = rule_link_tag(pc) | id;
}

static bool resize(struct rule_cache *cache, size_t slot_count)
{
    struct rule *rules = memory_create_filled(memory_size(slot_count));
    if (!rules)
        return false;
    if (cache->count)
        memcpy(rules, cache->rules, (cache->count + 1) * sizeof *rules);
    rule_cache_deinit(cache);
    cache->rules = rules;
    cache->slots = (uint32_t *)(rules + slot_count / 2);
    cache->mask = slot_count - 1;
    for (uint32_t id = 1; id <= cache->count; id++)
        enter(cache, id);
    return true;
}

bool rule_cache_init(struct rule_cache *cache, struct process *process)
{
    cache->process = process;
    return resize(cache, FIRST_SLOTS);
}

void rule_cache_deinit(struct rule_cache *cache)
{
    memory_destroy(cache->rules, memory_size(cache->mask + 1));
}

void rule_cache_clear(struct rule_cache *cache)
{
    memset(cache->rules, 0, memory_size(cache->mask + 1));
    cache->count = 0;
}

static void make_room(struct rule_cache *cache)
{
    size_t slot_count = cache->mask + 1;
    if (cache->count + 1 == slot_count / 2 &&
        (slot_count == MOST_SLOTS || !resize(cache, 2 * slot_count)))
        rule_cache_clear(cache);
}

static bool is_signal_code(uintptr_t address)
{
    return address % ARCH_CODE_ALIGNMENT == 0 &&
           os_range_readable(address, ARCH_SIGNAL_CODE_SIZE) &&
           arch_is_signal_code((const void *)address);
}

/* makecontext() has a coroutine return to the first instruction of a function. */
static bool starts_function(const struct cfi_table *table, uintptr_t address)
{
    struct cfi_entry entry;
    return cfi_find_entry(table, address, &entry) && entry.function_start == address;
}

static struct rule compile(struct rule_cache *cache, uintptr_t return_address)
{
    struct process *process = cache->process;
    struct known_module module = process_module_at(process, return_address - 1);
    frames_prefetch(&process->frames, &module, return_address);
    struct rule rule = rule_compile(&cache->machine, &module.cfi, return_address);
    if ((rule.kind == RULE_GUESSED || (rule.kind == RULE_SIGNAL && !ARCH_TRUSTS_SIGNAL_CFI)) &&
        is_signal_code(return_address))
        rule.kind = RULE_SIGNAL_CODE;
    else if (!module.range.start && !os_readable(return_address - 1))
        return (struct rule){.pc = return_address}; /* A wrong guess led here. */
    /* No call precedes a trampoline. */
    bool is_trampoline = rule.kind == RULE_SIGNAL || rule.kind == RULE_SIGNAL_CODE;
    if (rule.kind == RULE_GUESSED && starts_function(&module.cfi, return_address)) {
        rule.kind = RULE_ROOT;
        is_trampoline = true;
    } else if (rule.kind == RULE_GUESSED) {
        uintptr_t address = return_address - 1;
        struct cfi_table inferred = inferred_cfi_table(&address);
        rule = rule_compile(&cache->machine, &inferred, address + 1);
    }
    rule.frame =
        frames_intern(&process->frames, &process->image, &module, return_address + is_trampoline);
    rule.pc = return_address;
    return rule;
}

struct addition {
    struct rule_cache *cache;
    uintptr_t return_address;
    struct rule *rule;
};

static void add_rule(void *argument)
{
    struct addition *addition = argument;
    struct rule_cache *cache = addition->cache;
    make_room(cache);
    if (!process_lock(cache->process))
        return;
    addition->rule = &cache->rules[++cache->count];
    *addition->rule = compile(cache, addition->return_address);
    process_unlock();
    enter(cache, cache->count);
}

struct rule *rule_cache_add(struct rule_cache *cache, uintptr_t return_address)
{
    struct addition addition = {cache, return_address, &lost_rule};
    spare_stack_call(add_rule, &addition);
    return addition.rule;
}

bool rule_cache_load_row(struct rule_cache *cache, uintptr_t return_address)
{
    if (!process_lock(cache->process))
        return false;
    struct known_module module = process_module_at(cache->process, return_address - 1);
    process_unlock();
    uintptr_t address = return_address - 1;
    if (cfi_find_row(&cache->machine, &module.cfi, address))
        return true;
    struct cfi_table inferred = inferred_cfi_table(&address);
    return cfi_find_row(&cache->machine, &inferred, address);
}

uint32_t rule_cache_cut_frame(struct rule_cache *cache)
{
    struct process *process = cache->process;
    if (process->frames.marker)
        return process->frames.marker;
    if (!process_lock(process))
        return FRAME_LOST;
    uint32_t frame = frames_marker(&process->frames, &process->image);
    process_unlock();
    return frame;
}

#include "recorder/unwind/rule_cache.h"

#include "recorder/memory.h"
#include "recorder/os.h"
#include "recorder/process.h"

enum { FIRST_SLOTS = 128, MOST_SLOTS = 1 << 18 };

static const struct rule lost_rule = {.frame = FRAME_LOST, .kind = RULE_ROOT};

static size_t slots_size(const struct rule_cache *cache)
{
    return (cache->mask + 1) * sizeof *cache->slots;
}

bool rule_cache_init(struct rule_cache *cache, struct process *process)
{
    cache->process = process;
    cache->mask = FIRST_SLOTS - 1;
    cache->slots = memory_create_filled(slots_size(cache));
    return cache->slots;
}

void rule_cache_deinit(struct rule_cache *cache)
{
    memory_destroy(cache->slots, slots_size(cache));
}

void rule_cache_clear(struct rule_cache *cache)
{
    memset(cache->slots, 0, slots_size(cache));
    cache->count = 0;
}

static void make_room(struct rule_cache *cache)
{
    if (cache->count < cache->mask / 2)
        return;
    struct rule *old = cache->slots;
    size_t old_count = cache->mask + 1;
    struct rule *grown =
        old_count < MOST_SLOTS ? memory_create_filled(2 * slots_size(cache)) : NULL;
    if (!grown) {
        rule_cache_clear(cache);
        return;
    }
    cache->slots = grown;
    cache->mask = 2 * old_count - 1;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].pc)
            *rule_cache_slot(cache, old[i].pc) = old[i];
    memory_destroy(old, old_count * sizeof *old);
}

static bool is_signal_code(uintptr_t address)
{
    return ARCH_SIGNAL_CODE_SIZE && address % 4 == 0 &&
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
    struct rule rule = rule_compile(&cache->machine, &module.cfi, return_address);
    if ((rule.kind == RULE_GUESSED || rule.kind == RULE_SIGNAL) && is_signal_code(return_address))
        rule.kind = RULE_SIGNAL_CODE;
    else if (!module.range.start && !os_readable(return_address - 1))
        return (struct rule){.pc = return_address}; /* A wrong guess led here. */
    /* No call precedes a trampoline. */
    bool is_trampoline = rule.kind == RULE_SIGNAL || rule.kind == RULE_SIGNAL_CODE;
    if (rule.kind == RULE_GUESSED && starts_function(&module.cfi, return_address)) {
        rule.kind = RULE_ROOT;
        is_trampoline = true;
    }
    rule.frame =
        frames_intern(&process->frames, &process->image, &module, return_address + is_trampoline);
    rule.pc = return_address;
    return rule;
}

const struct rule *rule_cache_fill(struct rule_cache *cache, uintptr_t return_address)
{
    make_room(cache);
    if (!process_lock(cache->process))
        return &lost_rule;
    struct rule *slot = rule_cache_slot(cache, return_address);
    *slot = compile(cache, return_address);
    process_unlock();
    cache->count++;
    return slot;
}

bool rule_cache_load_row(struct rule_cache *cache, uintptr_t return_address)
{
    if (!process_lock(cache->process))
        return false;
    struct known_module module = process_module_at(cache->process, return_address - 1);
    process_unlock();
    return cfi_find_row(&cache->machine, &module.cfi, return_address - 1);
}

uint32_t rule_cache_cut_frame(struct rule_cache *cache)
{
    struct process *process = cache->process;
    if (!process_lock(process))
        return FRAME_LOST;
    uint32_t frame = frames_intern(&process->frames, &process->image, &(struct known_module){0}, 0);
    process_unlock();
    return frame;
}

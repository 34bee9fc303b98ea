#include "recorder/patch/patch.h"

#include "recorder/support/os.h"
#include "trampoline.h"

#include <stddef.h>

/* One patch's part of an island. */
struct berth {
    _Alignas(64) uint8_t trampoline[TRAMPOLINE_SIZE];
    uint8_t gate[TRAMPOLINE_GATE_SIZE];
    void *hook;
    const void *context;
};

bool patch_can_apply(const struct loaded_module *module, const struct plan_patch *plan)
{
    uintptr_t start = module->bias + plan->address;
    const Elf64_Phdr *header = loaded_header_at(module, start);
    return plan->size >= TRAMPOLINE_JUMP_SIZE && plan->size <= PLAN_MOST_DISPLACED &&
           plan->step_count <= PLAN_MOST_STEPS && header && header->p_flags == (PF_R | PF_X) &&
           header == loaded_header_at(module, start + plan->size - 1) &&
           memcmp((const void *)start, plan->bytes, plan->size) == 0;
}

static struct range pages_of(const struct loaded_module *module, const struct patch *patches,
                             size_t count)
{
    struct range span = {UINTPTR_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = module->bias + patches[i].plan->address;
        span.start = start < span.start ? start : span.start;
        span.end = start > span.end ? start : span.end;
    }
    return (struct range){span.start & -os_page_size(),
                          os_round_to_pages(span.end + TRAMPOLINE_JUMP_SIZE)};
}

static uintptr_t map_within_reach(uintptr_t hint, size_t size, struct range code)
{
    uintptr_t start =
        os_call(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (os_failed((long)start))
        return 0;
    if (trampoline_can_jump(code.start, start + size) && trampoline_can_jump(code.end, start))
        return start;
    os_call(munmap, start, size);
    return 0;
}

/* Below the module, since the program break grows above an executable. The kernel picks a place of
 * its own when the hint is taken, which serves for most libraries. */
static uintptr_t map_near(const struct loaded_module *module, size_t size, struct range code)
{
    uintptr_t base = module->range.start & -os_page_size(), start = 0;
    for (size_t gap = size; !start && gap < base && gap < TRAMPOLINE_REACH; gap *= 2)
        start = map_within_reach(base - gap, size, code);
    return start;
}

static bool fill(struct berth *berth, struct patch *patch, uintptr_t from)
{
    berth->hook = patch->hook;
    berth->context = patch->context;
    if (patch->keeps_registers)
        trampoline_write_keeping_gate(berth->gate, &berth->hook, &berth->context);
    else
        trampoline_write_gate(berth->gate, &berth->hook, patch->context ? &berth->context : NULL);
    patch->original = berth->trampoline;
    return trampoline_write(berth->trampoline, patch->plan, from);
}

enum patch_outcome patches_prepare(const struct loaded_module *module, struct patch *patches,
                                   size_t count, struct range *island)
{
    *island = (struct range){0};
    for (size_t i = 0; i < count; i++)
        if (!patch_can_apply(module, patches[i].plan))
            return PATCH_CODE_DIFFERS;
    size_t size = os_round_to_pages(count * sizeof(struct berth));
    uintptr_t start = map_near(module, size, pages_of(module, patches, count));
    enum patch_outcome outcome = start ? PATCH_DONE : PATCH_OUT_OF_REACH;
    for (size_t i = 0; i < count && outcome == PATCH_DONE; i++)
        if (!fill((struct berth *)start + i, &patches[i], module->bias + patches[i].plan->address))
            outcome = PATCH_OUT_OF_REACH;
    if (outcome == PATCH_DONE && os_call(mprotect, start, size, PROT_READ | PROT_EXEC) != 0)
        outcome = PATCH_FORBIDDEN;
    if (outcome == PATCH_DONE) {
        *island = (struct range){start, start + size};
        trampoline_flush(island->start, island->end);
    } else if (start) {
        os_call(munmap, start, size);
    }
    return outcome;
}

/* The pages stay executable, since they may hold code that is running. A gap between two segments
 * is left as it is. */
static bool protect(const struct loaded_module *module, struct range pages, int protection)
{
    bool changed = true;
    for (size_t i = 0; i < module->header_count; i++) {
        const Elf64_Phdr *header = &module->headers[i];
        uintptr_t start = (module->bias + header->p_vaddr) & -os_page_size();
        uintptr_t end = os_round_to_pages(module->bias + header->p_vaddr + header->p_memsz);
        start = start > pages.start ? start : pages.start;
        end = end < pages.end ? end : pages.end;
        if (header->p_type == PT_LOAD && header->p_flags == (PF_R | PF_X) && start < end)
            changed &= os_call(mprotect, start, end - start, protection) == 0;
    }
    return changed;
}

enum patch_outcome patches_commit(const struct loaded_module *module, const struct patch *patches,
                                  size_t count)
{
    struct range pages = pages_of(module, patches, count);
    bool is_writable = protect(module, pages, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (size_t i = 0; i < count && is_writable; i++) {
        uintptr_t from = module->bias + patches[i].plan->address;
        trampoline_write_jump(from, (uintptr_t)patches[i].original + offsetof(struct berth, gate));
        trampoline_flush(from, from + TRAMPOLINE_JUMP_SIZE);
    }
    protect(module, pages, PROT_READ | PROT_EXEC);
    return is_writable ? PATCH_DONE : PATCH_FORBIDDEN;
}

#include "recorder/accounting/shadow.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <string.h>
#include <sys/mman.h>

struct shadow shadow;

static bool ever_filled;

void shadow_reset(bool sparse, bool has_gaps)
{
    shadow.sparse = sparse;
    shadow.has_gaps = has_gaps;
    if (!ever_filled)
        return;
    memset((void *)shadow.filter, 0, sizeof shadow.filter);
    for (size_t i = 0; i < SHADOW_ROOT_BRANCHES; i++)
        for (size_t k = 0; shadow.branches[i] && k < SHADOW_BRANCH_LEAVES; k++)
            if (shadow.branches[i]->leaves[k])
                os_call(madvise, shadow.branches[i]->leaves[k],
                        SHADOW_LEAF_ENTRIES * sizeof(uint64_t), MADV_DONTNEED);
}

void shadow_enable_fine_planes(void)
{
    /* Blocks are 8-aligned, so from this size on the next one starts in another granule. */
    shadow.fine_below = SHADOW_GRANULE - 7;
}

/* Whether small blocks lie all over a leaf's range, judged by a few stretches of it. */
static bool is_crowded(const uint64_t *leaf)
{
    enum { STRETCHES = 16, MOST_EMPTY = 3, STRETCH_ENTRIES = OS_SMALLEST_PAGE / sizeof *leaf };
    int empty = 0;
    for (size_t i = 0; i < STRETCHES && empty <= MOST_EMPTY; i++) {
        const uint64_t *entry = leaf + i * (SHADOW_LEAF_ENTRIES / STRETCHES);
        const uint64_t *end = entry + STRETCH_ENTRIES;
        while (entry != end && !(*entry & SHADOW_LIVE))
            entry++;
        empty += entry == end;
    }
    return empty <= MOST_EMPTY;
}

static COLD uint64_t *create_slot(uint64_t key)
{
    enum { LEAF_SIZE = SHADOW_LEAF_ENTRIES * sizeof(uint64_t) };
    ever_filled = true;
    struct shadow_branch *branch = memory_create_once(
        (void *_Atomic *)&shadow.branches[key >> SHADOW_BRANCH_SHIFT], sizeof *branch);
    if (!branch)
        return NULL;
    size_t index = (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES;
    void *leaf = memory_create_once((void *_Atomic *)&branch->leaves[index], LEAF_SIZE);
    /* A heap that grows will use every page, and one call costs less than their faults. */
    const uint64_t *below = index ? branch->leaves[index - 1] : NULL;
    if (leaf && below && !shadow.sparse && is_crowded(below)) {
        memory_prefault(leaf, LEAF_SIZE);
        shadow.is_scattered = !shadow.fine_below;
    }
    return shadow_slot(key);
}

static uint64_t *find_or_create_slot(uint64_t key)
{
    uint64_t *slot = shadow_slot(key);
    return LIKELY(slot) ? slot : create_slot(key);
}

static uint64_t upper_half_key(const void *block)
{
    return shadow_coarse_key((uintptr_t)block + SHADOW_GRANULE);
}

/* Returns NULL unless the entry is a huge block's. */
static uint64_t *upper_half_of(uint64_t entry, const void *block)
{
    uint64_t *slot = entry & SHADOW_HUGE ? shadow_slot(upper_half_key(block)) : NULL;
    return slot && !(*slot & SHADOW_LIVE) ? slot : NULL;
}

static struct shadow_block take_slot(uint64_t *slot, const void *block)
{
    uint64_t entry = *slot;
    *slot = 0;
    if (!(entry & SHADOW_LIVE))
        return (struct shadow_block){0};
    if (shadow.sparse)
        --*shadow_filter_of(block);
    struct shadow_block taken = shadow_unpack(entry);
    uint64_t *upper_half = upper_half_of(entry, block);
    if (upper_half) {
        taken.size |= *upper_half;
        *upper_half = 0;
    }
    return taken;
}

bool shadow_put(const void *block, struct shadow_block description, struct shadow_block *replaced)
{
    bool huge = description.size > UINT32_MAX;
    uint64_t *slot = find_or_create_slot(shadow_key(block, description.size));
    uint64_t *upper_half = huge ? find_or_create_slot(upper_half_key(block)) : NULL;
    if (!slot || (huge && !upper_half))
        return false;
    *replaced = take_slot(slot, block);
    *slot = shadow_entry(block, description.size, description.site) | description.flags;
    if (shadow.sparse)
        ++*shadow_filter_of(block);
    if (huge) {
        *slot |= SHADOW_HUGE;
        *upper_half = description.size & ~(uint64_t)UINT32_MAX;
    }
    return true;
}

struct shadow_block shadow_take(const void *block)
{
    uint64_t *slot = shadow_find(block, SHADOW_MARKS | SHADOW_HUGE);
    return slot ? take_slot(slot, block) : (struct shadow_block){0};
}

struct shadow_block shadow_release(const void *block, uintptr_t pc)
{
    uint64_t *slot = shadow_find(block, SHADOW_MARKS | SHADOW_HUGE);
    if (!slot)
        return (struct shadow_block){0};
    struct shadow_block taken = take_slot(slot, block);
    if ((uintptr_t)block % sizeof(uint64_t) == 0)
        *slot = shadow_mark(block, pc);
    return taken;
}

static uint32_t mark_in(const uint64_t *slot)
{
    /* Relaxed: the entry may be a neighbour's, and is only read once. */
    uint32_t entry = slot ? __atomic_load_n(slot, __ATOMIC_RELAXED) : 0;
    return entry & SHADOW_LIVE ? 0 : entry;
}

struct shadow_marks shadow_marks_at(const void *block)
{
    return (struct shadow_marks){mark_in(shadow_slot(shadow_coarse_key((uintptr_t)block))),
                                 mark_in(shadow_slot(shadow_fine_key((uintptr_t)block)))};
}

static void clear_mark(uint64_t *slot)
{
    /* A neighbour in the granule may be entered meanwhile. */
    uint64_t mark = mark_in(slot);
    if (mark)
        __atomic_compare_exchange_n(slot, &mark, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void shadow_clear_marks(const void *block)
{
    clear_mark(shadow_slot(shadow_coarse_key((uintptr_t)block)));
    clear_mark(shadow_slot(shadow_fine_key((uintptr_t)block)));
}

struct shadow_block shadow_peek(const void *block)
{
    const uint64_t *slot = shadow_find(block, SHADOW_MARKS | SHADOW_HUGE);
    if (!slot)
        return (struct shadow_block){0};
    struct shadow_block description = shadow_unpack(*slot);
    const uint64_t *upper_half = upper_half_of(*slot, block);
    description.size |= upper_half ? *upper_half : 0;
    return description;
}

void shadow_watch(const void *block)
{
    /* Its module has a frame on the caller's stack, so nobody is freeing it. */
    uint64_t *slot = shadow_find(block, SHADOW_MARKS);
    struct shadow_block unbooked = {.size = SHADOW_GRANULE, .flags = SHADOW_LIVE | SHADOW_WATCHED};
    if (slot)
        *slot |= SHADOW_WATCHED;
    else if (shadow.has_gaps)
        shadow_put(block, unbooked, &unbooked);
}

/* The last start of a block in the coarse plane, up to `key` and in its leaf, or zero. */
static uintptr_t last_start_in_leaf(uint64_t key)
{
    const uint64_t *slot = shadow_slot(key);
    for (size_t left = (key >> SHADOW_GRANULE_SHIFT) % SHADOW_LEAF_ENTRIES + 1, i = 0;
         slot && i < left; i++) {
        uintptr_t start = (shadow_coarse_key(key) & -SHADOW_GRANULE) - i * SHADOW_GRANULE +
                          (slot[-i] & SHADOW_PLACE);
        if (slot[-i] & SHADOW_LIVE && start <= shadow_coarse_key(key))
            return start;
    }
    return 0;
}

static bool holds(uintptr_t start, uintptr_t address)
{
    struct shadow_block block = shadow_peek((const void *)start);
    return block.flags && (address == start || address - start < block.size);
}

uintptr_t shadow_enclosing(const void *inside)
{
    enum { MOST_LEAVES = 1024, LEAF_SPAN = 1 << SHADOW_LEAF_SHIFT };
    uintptr_t address = shadow_coarse_key((uintptr_t)inside), start = 0;
    /* These steps cover a block of the fine planes. */
    for (uintptr_t back = 0; back < SHADOW_GRANULE && back < address; back += sizeof back)
        if (holds((address & -sizeof back) - back, address))
            return (address & -sizeof back) - back;
    uintptr_t key = address;
    for (int i = 0; i < MOST_LEAVES && key <= address && !start; i++) {
        start = last_start_in_leaf(key);
        key = (key & -LEAF_SPAN) - 1;
    }
    return start && holds(start, address) ? start : 0;
}

void shadow_ignore(const void *inside)
{
    uint64_t *slot =
        shadow_find((const void *)shadow_enclosing(inside), SHADOW_MARKS | SHADOW_HUGE);
    if (slot)
        *slot |= SHADOW_IGNORED;
}

#include "recorder/accounting/shadow.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <string.h>
#include <sys/mman.h>

struct shadow shadow;

static bool ever_filled;

/* Where one block is described. */
struct entry {
    uint32_t *head; /* NULL for none. */
    uint32_t *size; /* NULL for a small block. */
    uint32_t *extra;
};

void shadow_init(void)
{
    /* Everywhere else, a zero is no leaf's number. */
    shadow.shortcut_numbers[0] = UINT64_MAX;
}

static struct shadow_leaf *leaf_of_branch(size_t branch, size_t index)
{
    return shadow.branches[branch]->leaves[index];
}

void shadow_reset(bool sparse, bool has_gaps)
{
    shadow.sparse = sparse;
    shadow.has_gaps = has_gaps;
    if (!ever_filled)
        return;
    memset((void *)shadow.filter, 0, sizeof shadow.filter);
    for (size_t i = 0; i < SHADOW_ROOT_BRANCHES; i++)
        for (size_t k = 0; shadow.branches[i] && k < SHADOW_BRANCH_LEAVES; k++)
            if (leaf_of_branch(i, k))
                os_call(madvise, leaf_of_branch(i, k), sizeof(struct shadow_leaf), MADV_DONTNEED);
}

void shadow_enable_fine_planes(void)
{
    /* Blocks are 8-aligned, so from this size on the next one starts in another granule. */
    shadow.fine_below = SHADOW_GRANULE - 7;
}

void shadow_note_other_allocator(void)
{
    shadow_enable_fine_planes();
    shadow.may_miss_frees = true;
}

/* Whether small blocks lie all over a leaf's range, judged by a few stretches of it. */
static bool is_crowded(const struct shadow_leaf *leaf)
{
    enum { STRETCHES = 16, MOST_EMPTY = 3, STRETCH_ENTRIES = 512 };
    int empty = 0;
    for (size_t i = 0; i < STRETCHES && empty <= MOST_EMPTY; i++) {
        const uint32_t *head = leaf->small + i * (SHADOW_LEAF_ENTRIES / STRETCHES);
        const uint32_t *end = head + STRETCH_ENTRIES;
        while (head != end && !(*head & SHADOW_LIVE))
            head++;
        empty += head == end;
    }
    return empty <= MOST_EMPTY;
}

static void add_shortcut(uint64_t number, struct shadow_leaf *leaf)
{
    struct shadow_leaf *none = NULL;
    if (atomic_compare_exchange_strong(&shadow.shortcuts[number % SHADOW_SHORTCUTS], &none, leaf))
        shadow.shortcut_numbers[number % SHADOW_SHORTCUTS] = number;
}

static COLD struct shadow_leaf *create_leaf(uint64_t key)
{
    ever_filled = true;
    struct shadow_branch *branch = memory_create_once(
        (void *_Atomic *)&shadow.branches[key >> SHADOW_BRANCH_SHIFT], sizeof *branch);
    size_t index = (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES;
    struct shadow_leaf *leaf =
        branch ? memory_create_once((void *_Atomic *)&branch->leaves[index], sizeof *leaf) : NULL;
    if (!leaf)
        return NULL;
    if (key == shadow_coarse_key(key))
        add_shortcut(key >> SHADOW_LEAF_SHIFT, leaf);
    /* A heap that grows will use every page, and one call costs less than their faults. */
    const struct shadow_leaf *below = index ? branch->leaves[index - 1] : NULL;
    if (below && !shadow.sparse && is_crowded(below)) {
        memory_prefault(leaf->small, sizeof leaf->small);
        /* One leaf's range may still fit in the cache. */
        if (index > 1 && branch->leaves[index - 2])
            shadow.is_scattered = !shadow.fine_below;
    }
    return leaf;
}

static ALWAYS_INLINE struct entry entry_in(struct shadow_leaf *leaf, const void *block,
                                           uint32_t granule)
{
    if (!leaf)
        return (struct entry){0};
    uint32_t *extra = &leaf->extras[shadow_index((uintptr_t)block, SHADOW_GRANULE)];
    if (granule == SHADOW_GRANULE)
        return (struct entry){shadow_small_slot(leaf, block), NULL, extra};
    struct shadow_large *large = shadow_large_slot(leaf, block);
    return (struct entry){&large->head, &large->size, extra};
}

/* It takes the first few bytes of a block for its start. */
static ALWAYS_INLINE struct entry entry_if_own(struct shadow_leaf *leaf, const void *block,
                                               uint32_t granule)
{
    struct entry entry = entry_in(leaf, block, granule);
    uint32_t head = entry.head ? *entry.head : 0;
    bool is_own = head & SHADOW_LIVE &&
                  shadow_head_place(head, granule) == ((uintptr_t)block & (granule - 8));
    return is_own ? entry : (struct entry){0};
}

static ALWAYS_INLINE struct entry find_entry(const void *block)
{
    struct shadow_leaf *leaf = shadow_coarse_leaf(block);
    struct entry entry = entry_if_own(leaf, block, SHADOW_GRANULE);
    if (!entry.head && shadow.fine_below)
        entry = entry_if_own(shadow_fine_leaf(block), block, SHADOW_GRANULE);
    return entry.head ? entry : entry_if_own(leaf, block, SHADOW_LARGE);
}

static ALWAYS_INLINE struct shadow_block read_entry(struct entry entry)
{
    uint32_t head = entry.head ? *entry.head : 0;
    if (!(head & SHADOW_LIVE))
        return (struct shadow_block){0};
    return shadow_unpack(head, entry.size ? *entry.size : shadow_head_size(head),
                         shadow_has_extra(head) ? *entry.extra : 0);
}

static void write_entry(struct entry entry, const void *block, struct shadow_block description)
{
    bool is_special = description.flags != SHADOW_LIVE;
    uint32_t head = shadow_head_of_site(description.site) | (is_special ? SHADOW_SPECIAL : 0);
    if (description.flags > (SHADOW_LIVE | SHADOW_FOLLOWED) || description.size > UINT32_MAX ||
        description.site >= (uint32_t)SHADOW_PLAIN_SITES >> is_special) {
        *entry.extra = description.site << SHADOW_EXTRA_SITE_SHIFT | description.flags;
        head = shadow_head_of_site(description.size >> 32) | SHADOW_SPECIAL | SHADOW_HAS_EXTRA;
    }
    if (entry.size)
        *entry.size = (uint32_t)description.size;
    else
        head |= (uint32_t)description.size << SHADOW_SIZE_SHIFT;
    head |= shadow_place_bits((uintptr_t)block, entry.size ? SHADOW_LARGE : SHADOW_GRANULE);
    /* Another process may be reading. */
    atomic_signal_fence(memory_order_release);
    *entry.head = head;
}

static ALWAYS_INLINE struct shadow_block take_entry(struct entry entry, const void *block)
{
    struct shadow_block taken = read_entry(entry);
    if (!entry.head || !taken.flags)
        return taken;
    *entry.head = 0;
    if (shadow.sparse)
        --*shadow_filter_of(block);
    return taken;
}

bool shadow_put(const void *block, struct shadow_block description, struct shadow_block *replaced)
{
    uintptr_t address = (uintptr_t)block;
    uint64_t key = description.size < shadow.fine_below ? shadow_fine_key(address)
                                                        : shadow_coarse_key(address);
    struct shadow_leaf *leaf = shadow_leaf(key) ?: create_leaf(key);
    if (!leaf)
        return false;
    uint32_t granule = description.size < SHADOW_LARGE ? SHADOW_GRANULE : SHADOW_LARGE;
    struct entry entry = entry_in(leaf, block, granule);
    *replaced = (struct shadow_block){0};
    if (!arch_is_even_before_write(entry.head)) {
        const char *older = (const char *)(address & -(uintptr_t)granule);
        older += shadow_head_place(*entry.head, granule);
        *replaced = take_entry(entry_in(leaf, older, granule), older);
    }
    write_entry(entry, block, description);
    if (shadow.sparse)
        ++*shadow_filter_of(block);
    return true;
}

struct shadow_block shadow_take(const void *block)
{
    return take_entry(find_entry(block), block);
}

struct shadow_block shadow_peek(const void *block)
{
    return read_entry(find_entry(block));
}

struct shadow_block shadow_release(const void *block, uintptr_t pc)
{
    struct entry entry = find_entry(block);
    struct shadow_block taken = take_entry(entry, block);
    if (entry.size)
        shadow_clear_older_mark(shadow_small_slot(shadow_coarse_leaf(block), block));
    if (entry.head && (uintptr_t)block % sizeof(uint64_t) == 0)
        *entry.head = shadow_mark(block, pc);
    return taken;
}

static uint32_t mark_in(struct entry entry)
{
    /* Relaxed: the entry may be a neighbour's, and is only read once. */
    uint32_t head = entry.head ? __atomic_load_n(entry.head, __ATOMIC_RELAXED) : 0;
    return head & SHADOW_LIVE ? 0 : head;
}

struct shadow_marks shadow_marks_at(const void *block)
{
    struct shadow_leaf *leaf = shadow_coarse_leaf(block);
    return (struct shadow_marks){mark_in(entry_in(leaf, block, SHADOW_GRANULE)),
                                 mark_in(entry_in(leaf, block, SHADOW_LARGE)),
                                 mark_in(entry_in(shadow_fine_leaf(block), block, SHADOW_GRANULE))};
}

static void clear_mark(struct entry entry)
{
    /* A neighbour in the granule may be entered meanwhile. */
    uint32_t mark = mark_in(entry);
    if (mark)
        __atomic_compare_exchange_n(entry.head, &mark, 0, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}

void shadow_clear_marks(const void *block)
{
    struct shadow_leaf *leaf = shadow_coarse_leaf(block);
    clear_mark(entry_in(leaf, block, SHADOW_GRANULE));
    clear_mark(entry_in(leaf, block, SHADOW_LARGE));
    clear_mark(entry_in(shadow_fine_leaf(block), block, SHADOW_GRANULE));
}

/* Fails if there is no such block. */
static bool add_flag(const void *block, uint32_t flag)
{
    struct entry entry = find_entry(block);
    struct shadow_block description = read_entry(entry);
    if (!entry.head)
        return false;
    description.flags |= flag;
    write_entry(entry, block, description);
    return true;
}

void shadow_watch(const void *block)
{
    /* Its module has a frame on the caller's stack, so nobody is freeing it. */
    struct shadow_block unbooked = {.size = SHADOW_GRANULE, .flags = SHADOW_LIVE | SHADOW_WATCHED};
    if (!add_flag(block, SHADOW_WATCHED) && shadow.has_gaps)
        shadow_put(block, unbooked, &unbooked);
}

/* The start of the live block whose entry is that of this granule, or zero. */
static uintptr_t start_in(struct shadow_leaf *leaf, uintptr_t base, uint32_t granule)
{
    struct entry entry = entry_in(leaf, (const void *)base, granule);
    uint32_t head = entry.head ? *entry.head : 0;
    return head & SHADOW_LIVE ? base + shadow_head_place(head, granule) : 0;
}

static bool holds(uintptr_t start, uintptr_t address)
{
    struct shadow_block block = shadow_peek((const void *)start);
    return block.flags && (address == start || address - start < block.size);
}

uintptr_t shadow_enclosing(const void *inside)
{
    uintptr_t address = shadow_coarse_key((uintptr_t)inside);
    for (uintptr_t back = 0; back <= SHADOW_LARGE && back < address; back += sizeof back)
        if (holds((address & -sizeof back) - back, address))
            return (address & -sizeof back) - back;
    for (uintptr_t base = address & -SHADOW_LARGE; base <= address && address - base < UINT32_MAX;
         base -= SHADOW_LARGE) {
        struct shadow_leaf *leaf = shadow_coarse_leaf((const void *)base);
        uintptr_t start = start_in(leaf, base, SHADOW_LARGE);
        if (start && start <= address)
            return holds(start, address) ? start : 0;
        /* No block reaches over another. One granule in each step is enough to end soon. */
        start = start_in(leaf, base, SHADOW_GRANULE);
        if (start && start <= address)
            return 0;
        base &= leaf ? UINTPTR_MAX : (uintptr_t)-SHADOW_LEAF_SPAN;
    }
    return 0;
}

void shadow_ignore(const void *block)
{
    add_flag(block, SHADOW_IGNORED);
}

static bool visit_entries(struct shadow_leaf *leaf, uintptr_t first, uint32_t granule,
                          shadow_visitor *visit, void *context)
{
    for (uintptr_t base = first; leaf && base < first + SHADOW_LEAF_SPAN; base += granule) {
        uintptr_t start = start_in(leaf, base, granule);
        if (start &&
            !visit(start, read_entry(entry_in(leaf, (const void *)start, granule)), context))
            return false;
    }
    return true;
}

bool shadow_visit(shadow_visitor *visit, void *context)
{
    for (uint64_t i = 0; i < SHADOW_ROOT_BRANCHES; i++)
        for (uint64_t k = 0; shadow.branches[i] && k < SHADOW_BRANCH_LEAVES; k++) {
            uintptr_t first = shadow_coarse_key(i << SHADOW_BRANCH_SHIFT | k << SHADOW_LEAF_SHIFT);
            if (!visit_entries(leaf_of_branch(i, k), first, SHADOW_GRANULE, visit, context) ||
                !visit_entries(leaf_of_branch(i, k), first, SHADOW_LARGE, visit, context))
                return false;
        }
    return true;
}

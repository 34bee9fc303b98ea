#include "scan/shadow_copy.h"

#include "ledger/shadow_layout.h"
#include "scan/teamwork.h"

enum {
    PLANE_BRANCHES = SHADOW_ROOT_BRANCHES / SHADOW_PLANES,
    SLICE_ENTRIES = 1 << 14, /* Of a leaf. They stay in the cache. */
};

/* Where each plane has its entries for one stretch of addresses. */
struct leaf_set {
    uint64_t start;
    uint64_t leaves[SHADOW_PLANES];
    size_t planes;
};

struct copier {
    struct block_table *table;
    const struct address_space *space;
    const struct held_process *process;
    uint32_t site_count;
    GArray *sets;
    struct block_table *pieces; /* By worker. */
};

static void list_branch(const struct copier *copier, const uint64_t *root, uint64_t index)
{
    uint64_t any = 0;
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
        any |= root[plane * PLANE_BRANCHES + index];
    if (!any)
        return;
    g_autofree uint64_t *leaves = g_new(uint64_t, (size_t)SHADOW_PLANES * SHADOW_BRANCH_LEAVES);
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
        address_space_read_touched(copier->space, root[plane * PLANE_BRANCHES + index],
                                   leaves + plane * SHADOW_BRANCH_LEAVES,
                                   SHADOW_BRANCH_LEAVES * sizeof *leaves);
    for (uint64_t i = 0; i < SHADOW_BRANCH_LEAVES; i++) {
        struct leaf_set set = {.start = (index * SHADOW_BRANCH_LEAVES + i) << SHADOW_LEAF_SHIFT};
        for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
            if (leaves[plane * SHADOW_BRANCH_LEAVES + i])
                set.leaves[set.planes++] = leaves[plane * SHADOW_BRANCH_LEAVES + i];
        if (set.planes)
            g_array_append_val(copier->sets, set);
    }
}

/* It may lie in the next leaf, so it is looked up afresh. */
static uint64_t upper_half(const struct copier *copier, uint64_t block)
{
    uint64_t key = shadow_coarse_key(block + SHADOW_GRANULE);
    uint64_t steps[] = {key >> SHADOW_BRANCH_SHIFT,
                        (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES,
                        (key >> SHADOW_GRANULE_SHIFT) % SHADOW_LEAF_ENTRIES};
    uint64_t word = copier->process->shadow_root;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        address_space_read(copier->space, word + steps[i] * sizeof word, &word, sizeof word);
    return word & ~(uint64_t)UINT32_MAX;
}

static void add_block(const struct copier *copier, struct block_table *piece, uint64_t granule,
                      uint64_t entry)
{
    uint64_t start = granule | (entry & SHADOW_PLACE);
    uint64_t site = shadow_entry_site(entry) - copier->process->site_base;
    /* The planes give a granule's few blocks in any order, and only a stale entry repeats one. */
    uint32_t at = piece->count;
    while (at > 0 && piece->starts[at - 1] > start)
        at--;
    if (at > 0 && piece->starts[at - 1] == start)
        return;
    for (uint32_t moved = piece->count++; moved > at; moved--) {
        piece->starts[moved] = piece->starts[moved - 1];
        piece->sizes[moved] = piece->sizes[moved - 1];
        piece->sites[moved] = piece->sites[moved - 1];
    }
    piece->starts[at] = start;
    piece->sizes[at] = entry >> 32 | (entry & SHADOW_HUGE ? upper_half(copier, start) : 0);
    piece->sites[at] = site <= copier->site_count ? (uint32_t)site : 0;
}

static void add_slice(const struct copier *copier, struct block_table *piece, uint64_t start,
                      const uint64_t *entries, size_t planes)
{
    /* Live entries come at no rhythm, so they are picked out without a branch. */
    uint16_t used[SLICE_ENTRIES];
    size_t count = 0;
    for (size_t i = 0; i < SLICE_ENTRIES; i++) {
        uint64_t any = entries[i];
        for (size_t plane = 1; plane < planes; plane++)
            any |= entries[plane * SLICE_ENTRIES + i];
        used[count] = (uint16_t)i;
        count += any & SHADOW_LIVE;
    }
    block_table_reserve(piece, planes * count);
    for (size_t i = 0; i < count; i++)
        for (size_t at = used[i]; at < planes * SLICE_ENTRIES; at += SLICE_ENTRIES)
            if (entries[at] & SHADOW_LIVE)
                add_block(copier, piece, start + (uint64_t)used[i] * SHADOW_GRANULE, entries[at]);
}

static void copy_set(void *context, size_t worker, size_t index)
{
    const struct copier *copier = context;
    const struct leaf_set set = g_array_index(copier->sets, struct leaf_set, index);
    struct block_table *piece = &copier->pieces[worker];
    g_autofree uint64_t *entries = g_new(uint64_t, set.planes * SLICE_ENTRIES);
    piece->count = 0;
    for (uint64_t first = 0; first < SHADOW_LEAF_ENTRIES; first += SLICE_ENTRIES) {
        bool is_touched = false;
        for (size_t plane = 0; plane < set.planes; plane++)
            is_touched |= address_space_read_touched(
                copier->space, set.leaves[plane] + first * sizeof *entries,
                entries + plane * SLICE_ENTRIES, SLICE_ENTRIES * sizeof *entries);
        if (is_touched)
            add_slice(copier, piece, set.start + first * SHADOW_GRANULE, entries, set.planes);
    }
}

static void hand_in_set(void *context, size_t worker, G_GNUC_UNUSED size_t index)
{
    const struct copier *copier = context;
    if (copier->table->count < BLOCK_TABLE_LIMIT)
        block_table_append(copier->table, &copier->pieces[worker]);
}

bool shadow_copy(struct block_table *table, const struct address_space *space,
                 const struct held_process *process, uint32_t site_count)
{
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(struct leaf_set));
    g_autofree struct block_table *pieces = g_new0(struct block_table, TEAMWORK_MOST_WORKERS);
    struct copier copier = {table, space, process, site_count, sets, pieces};
    g_autofree uint64_t *root = g_new(uint64_t, SHADOW_ROOT_BRANCHES);
    address_space_read_touched(space, process->shadow_root, root,
                               SHADOW_ROOT_BRANCHES * sizeof *root);
    for (uint64_t i = 0; i < PLANE_BRANCHES; i++)
        list_branch(&copier, root, i);
    teamwork_run(sets->len, copy_set, hand_in_set, &copier);
    for (size_t i = 0; i < TEAMWORK_MOST_WORKERS; i++)
        block_table_deinit(&pieces[i]);
    block_table_index(table);
    return table->count < BLOCK_TABLE_LIMIT;
}

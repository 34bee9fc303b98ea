#include "supervisor/inspect/sites.h"

enum {
    WORD = sizeof(uint64_t),
    LARGEST_EXACT = (16 << 10) + WORD, /* What glibc makes of 16 KiB. Larger ones go by ranges. */
    RANGE_BITS = 2,                    /* Four to each doubling. */
    SIZE_CLASSES = LARGEST_EXACT / WORD + 1 + (64 << RANGE_BITS),
};

struct site_maker {
    struct profile *profile;
    struct process_id process;
    GHashTable *by_name;
    uint32_t by_size[SIZE_CLASSES];
};

static uint32_t site_named(struct site_maker *maker, const char *text)
{
    struct profile *profile = maker->profile;
    const char *name = profile_intern(profile, text);
    uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(maker->by_name, name));
    if (site)
        return site;
    struct frame frame = {.first_location =
                              profile_add_location(profile, (struct location){.function = name}),
                          .location_count = 1};
    struct stack_id stack =
        profile_add_stack(profile, (struct stack){.frame = profile_add_frame(profile, frame)});
    site = profile_add_site(profile, (struct site){maker->process, stack,
                                                   .call = profile_intern(profile, "malloc")})
               .index;
    g_hash_table_insert(maker->by_name, (gpointer)name, GUINT_TO_POINTER(site));
    return site;
}

static uint32_t site_of_size(struct site_maker *maker, uint64_t size)
{
    bool is_exact = size <= LARGEST_EXACT;
    unsigned shift = is_exact ? 0 : g_bit_storage(size) - 1 - RANGE_BITS;
    uint32_t *site = &maker->by_size[is_exact ? size / WORD
                                              : LARGEST_EXACT / WORD + (shift << RANGE_BITS) +
                                                    (size >> shift) % (1 << RANGE_BITS)];
    if (G_UNLIKELY(!*site)) {
        g_autofree char *name =
            is_exact ? g_strdup_printf("%s blocks", units_size(size).text)
                     : g_strdup_printf("%s to %s blocks", units_size(size >> shift << shift).text,
                                       units_size(((size >> shift) + 1) << shift).text);
        *site = site_named(maker, name);
    }
    return *site;
}

void inspected_sites_assign(struct pointer_scan *scan, struct process_id process)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    struct site_maker maker = {scan->result, process, .by_name = by_name};
    g_autofree uint32_t *by_type = g_new0(uint32_t, scan->types.names->len);
    const struct block_table *blocks = &scan->blocks;
    for (uint32_t block = 0; block < blocks->count; block++) {
        uint32_t type = block_types_id(&scan->types, block);
        if (type && !by_type[type])
            by_type[type] = site_named(&maker, block_types_name(&scan->types, block));
        struct site_id site = {type ? by_type[type] : site_of_size(&maker, blocks->sizes[block])};
        struct account *account = &profile_site(scan->result, site)->account;
        account->live += blocks->sizes[block];
        account->live_blocks++;
        blocks->sites[block] = site.index;
    }
}

#include "profile/types.h"

#include "base/pair_index.h"
#include "profile/leaks.h"

static struct amount less(struct amount whole, struct amount part)
{
    amount_take(&whole, part);
    return whole;
}

/* By site id, for g_free(): what leaked, suppressed or not. */
static struct amount *find_lost(const struct profile *profile)
{
    struct amount *lost = g_new0(struct amount, profile->sites->len);
    for (uint32_t i = 1; i < profile->leaks->len; i++)
        amount_add(&lost[profile_leak(profile, i)->site.index], profile_leak(profile, i)->amount);
    return lost;
}

static struct amount leaked_of(const struct site *site)
{
    return (struct amount){site->account.leaked, site->account.leaked_blocks};
}

/* Where only some of a site's leaks are suppressed, those may be of any of its types. */
static struct type_total typed_parts(const struct profile *profile, const struct typed_blocks *row,
                                     const struct amount *lost)
{
    struct amount suppressed =
        less(lost[row->site.index], leaked_of(profile_site(profile, row->site)));
    struct amount leaked = less(row->leaked, suppressed);
    return (struct type_total){
        row->type, .parts = {row->live, leaked.bytes && leaked.blocks ? leaked : (struct amount){0},
                             less(row->live, row->leaked)}};
}

static void add_site(struct type_total *total, const struct amount *parts, struct site_id site,
                     enum scanned_part ranked)
{
    for (int part = 0; part < SCANNED_PARTS; part++)
        amount_add(&total->parts[part], parts[part]);
    if (parts[ranked].bytes > total->heaviest_bytes) {
        total->heaviest = site;
        total->heaviest_bytes = parts[ranked].bytes;
    }
}

/* `typed` is by site id. */
static struct type_total total_untyped(const struct selection *selection, enum scanned_part ranked,
                                       const struct amount *lost, const struct type_total *typed)
{
    const struct profile *profile = selection->profile;
    g_autofree struct unleaked *unleaked = leaks_find_unleaked(profile);
    struct type_total total = {0};
    struct amount typed_unleaked = {0}, all_lost = {0};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        if (!selection_has_site(selection, profile_site(profile, id)))
            continue;
        const struct amount *known = typed[id.index].parts;
        struct amount rest = less(unleaked[id.index].all, unleaked[id.index].newer);
        struct amount parts[SCANNED_PARTS] = {
            less(lost[id.index], less(known[SCANNED_LIVE], known[SCANNED_UNLEAKED])),
            less(leaked_of(profile_site(profile, id)), known[SCANNED_LEAKED]),
            less(rest, known[SCANNED_UNLEAKED])};
        amount_add(&all_lost, parts[SCANNED_LIVE]);
        amount_add(&typed_unleaked, known[SCANNED_UNLEAKED]);
        amount_add(&parts[SCANNED_LIVE], parts[SCANNED_UNLEAKED]);
        add_site(&total, parts, id, ranked);
    }
    /* A site's account may have moved on since the scan, whose own total has not. */
    if (!selection->stacks) {
        struct leak_totals scans = leaks_total(selection);
        amount_add(&scans.reachable, scans.possibly_held);
        total.parts[SCANNED_UNLEAKED] = less(scans.reachable, typed_unleaked);
        total.parts[SCANNED_LIVE] = total.parts[SCANNED_UNLEAKED];
        amount_add(&total.parts[SCANNED_LIVE], all_lost);
    }
    return total;
}

static gint compare_totals(gconstpointer first, gconstpointer second, gpointer ranked)
{
    const struct type_total *a = first, *b = second;
    uint64_t a_bytes = a->parts[GPOINTER_TO_INT(ranked)].bytes;
    uint64_t b_bytes = b->parts[GPOINTER_TO_INT(ranked)].bytes;
    return a_bytes != b_bytes ? (a_bytes < b_bytes) - (a_bytes > b_bytes)
                              : g_strcmp0(a->type, b->type);
}

GArray *types_total(const struct selection *selection, enum scanned_part ranked)
{
    const struct profile *profile = selection->profile;
    g_autofree struct amount *lost = find_lost(profile);
    g_autofree struct type_total *by_site = g_new0(struct type_total, profile->sites->len);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(struct type_total));
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++) {
        const struct typed_blocks *row = profile_typed_blocks(profile, i);
        if (!selection_has_site(selection, profile_site(profile, row->site)))
            continue;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, row->type));
        if (!number) {
            number = g_array_append_vals(totals, &(struct type_total){.type = row->type}, 1)->len;
            g_hash_table_insert(numbers, (gpointer)row->type, GUINT_TO_POINTER(number));
        }
        struct type_total own = typed_parts(profile, row, lost);
        add_site(&g_array_index(totals, struct type_total, number - 1), own.parts, row->site,
                 ranked);
        add_site(&by_site[row->site.index], own.parts, row->site, ranked);
    }
    struct type_total untyped = total_untyped(selection, ranked, lost, by_site);
    g_array_append_val(totals, untyped);
    guint kept = 0;
    for (guint i = 0; i < totals->len; i++) {
        struct type_total total = g_array_index(totals, struct type_total, i);
        if (total.parts[ranked].bytes || total.parts[ranked].blocks)
            g_array_index(totals, struct type_total, kept++) = total;
    }
    g_array_sort_with_data(g_array_set_size(totals, kept), compare_totals, GINT_TO_POINTER(ranked));
    return totals;
}

/* By site id, for g_free(): the bytes of that part, of any type or none. */
static uint64_t *size_part(const struct profile *profile, enum scanned_part part,
                           const struct amount *lost)
{
    uint64_t *sizes = g_new0(uint64_t, profile->sites->len);
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++) {
        const struct typed_blocks *row = profile_typed_blocks(profile, i);
        sizes[row->site.index] += typed_parts(profile, row, lost).parts[part].bytes;
    }
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct account *account = &profile_site(profile, id)->account;
        uint64_t booked[] = {account->live, account->leaked,
                             account->live - MIN(account->live, lost[id.index].bytes)};
        sizes[id.index] = MAX(sizes[id.index], booked[part]);
    }
    return sizes;
}

struct type_share *types_of_groups(const struct profile *profile, enum scanned_part part,
                                   const uint32_t *ranks, const uint64_t *bytes, size_t count)
{
    g_autofree struct amount *lost = find_lost(profile);
    g_autofree uint64_t *sizes = size_part(profile, part, lost);
    g_autofree uint64_t *wholes = g_new0(uint64_t, count + 1);
    for (uint32_t i = 1; i < profile->sites->len; i++)
        wholes[ranks[i]] += bytes[i];

    struct type_share *shares = g_new0(struct type_share, count);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) firsts = pair_index_create();
    g_autofree uint64_t *sums = g_new0(uint64_t, profile->typed_blocks->len);
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++) {
        const struct typed_blocks *row = profile_typed_blocks(profile, i);
        uint32_t site = row->site.index, rank = ranks[site];
        if (!rank)
            continue;
        if (!g_hash_table_contains(numbers, row->type))
            g_hash_table_insert(numbers, (gpointer)row->type, GUINT_TO_POINTER(i));
        uint32_t type = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, row->type));
        uint32_t first = pair_index_get(firsts, rank, type) ?: i;
        pair_index_put(firsts, rank, type, first);
        /* The bytes that the group leaves out may all be of this type. */
        uint64_t typed = typed_parts(profile, row, lost).parts[part].bytes;
        sums[first] += typed - MIN(typed, sizes[site] - MIN(sizes[site], bytes[site]));
        if (sums[first] > wholes[rank] / 2)
            shares[rank - 1] =
                (struct type_share){row->type, sums[first] >= wholes[rank] - wholes[rank] / 100};
    }
    return shares;
}

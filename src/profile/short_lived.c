#include "profile/short_lived.h"

enum { MOST_FRAMES = 8 };

struct share {
    double blocks, short_lived;
};

void short_lived_sample_deinit(struct short_lived_sample *sample)
{
    g_clear_pointer(&sample->shares, g_hash_table_unref);
}

/* A share is filed under a site's id, or under the hash of a stack's innermost frames. */
static gpointer site_key(struct site_id site)
{
    return GSIZE_TO_POINTER(site.index);
}

/* Adds the stack's frame to the hash, and steps to its caller. */
static gpointer next_key(const struct profile *profile, gpointer key, struct stack_id *id)
{
    const struct stack *stack = profile_stack(profile, *id);
    *id = stack->caller;
    uint64_t hash = (GPOINTER_TO_SIZE(key) + stack->frame.index) * UINT64_C(0x9e3779b97f4a7c15);
    return GSIZE_TO_POINTER((hash ^ hash >> 32) | UINT64_C(1) << 63);
}

static void add_under(GHashTable *shares, gpointer key, uint64_t blocks, bool short_lived)
{
    struct share *share = g_hash_table_lookup(shares, key);
    if (!share)
        g_hash_table_insert(shares, key, share = g_new0(struct share, 1));
    share->blocks += (double)blocks;
    share->short_lived += short_lived ? (double)blocks : 0;
}

void short_lived_sample_add(struct short_lived_sample *sample, const struct profile *profile,
                            struct site_id site, uint64_t blocks, bool short_lived)
{
    if (!sample->shares)
        sample->shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    add_under(sample->shares, site_key(site), blocks, short_lived);
    struct stack_id stack = profile_site(profile, site)->stack;
    gpointer key = NULL;
    for (int depth = 0; stack.index && depth < MOST_FRAMES; depth++) {
        key = next_key(profile, key, &stack);
        add_under(sample->shares, key, blocks, short_lived);
    }
}

/* Returns NULL if nothing like the site is in the sample. */
static const struct share *nearest_share(const struct profile *profile, GHashTable *shares,
                                         struct site_id site)
{
    const struct share *nearest = g_hash_table_lookup(shares, site_key(site));
    if (nearest)
        return nearest;
    struct stack_id stack = profile_site(profile, site)->stack;
    gpointer key = NULL;
    for (int depth = 0; stack.index && depth < MOST_FRAMES; depth++) {
        key = next_key(profile, key, &stack);
        const struct share *share = g_hash_table_lookup(shares, key);
        if (!share)
            break;
        nearest = share;
    }
    return nearest;
}

void short_lived_book(struct profile *profile, const struct short_lived_sample *sample)
{
    /* It goes on to the next site: rounding each by itself would bias the sum. */
    double remainder = 0.5;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        struct account *account = &profile_site(profile, id)->account;
        if (profile_site(profile, id)->space != SPACE_HEAP)
            continue;
        account->short_lived = account->temporary;
        uint64_t freed = account_freed_blocks(account);
        const struct share *share = sample->shares && freed > account->temporary
                                        ? nearest_share(profile, sample->shares, id)
                                        : NULL;
        if (!share)
            continue;
        uint64_t others = freed - account->temporary;
        double estimate = (double)others * (share->short_lived / share->blocks) + remainder;
        uint64_t whole = estimate < (double)others ? (uint64_t)estimate : others;
        remainder = estimate - (double)whole;
        account->short_lived += whole;
    }
}

#include "analysis/stacks/ranking.h"

#include "base/compare.h"

const char *const grouping_names[] = {"stack",  "function", "line", "file", "module",
                                      "thread", "process",  "type", NULL};

struct group {
    uint64_t value;
    uint32_t key;
};

static struct account counted_account(const struct ranking_query *query, const struct site *site)
{
    struct account account = site->account;
    if (query->by != BY_PROCESS && site->process.index != query->peak_process.index)
        account.peak = account.peak_blocks = 0;
    return account;
}

uint64_t ranking_value(const struct ranking_query *query, struct site_id id)
{
    if (query->values)
        return id.index < query->selection.profile->sites->len ? query->values[id.index] : 0;
    struct account account = counted_account(query, selection_site(&query->selection, id));
    return metric_value(query->metric, &account);
}

uint64_t *ranking_bytes_of(const struct profile *profile, const struct amount *amounts)
{
    uint64_t *values = amounts ? g_new(uint64_t, profile->sites->len) : NULL;
    for (uint32_t i = 0; values && i < profile->sites->len; i++)
        values[i] = amounts[i].bytes;
    return values;
}

static const struct place *thread_place(struct places *places, const struct site *site)
{
    const char *name = site->thread && *site->thread ? site->thread : "[unnamed]";
    char label[64];
    g_snprintf(label, sizeof label, "%.40s%s", name, site->main_thread ? " (main thread)" : "");
    return places_named(places, label);
}

static const struct place *group_place(struct paths *paths, enum grouping by,
                                       const struct site *site, const struct heading *heading)
{
    struct place place = *heading->place;
    /* Python's frames have no module, and what its interpreter does has no file either. */
    if (heading->scripted && !place.module.index && (by == BY_FILE || by == BY_MODULE))
        return place.file ? places_intern(paths->places, (struct place){.file = place.file})
                          : heading->place;
    switch (by) {
    case BY_FUNCTION:
        place.line = 0;
        break;
    case BY_FILE:
        place = place.file ? (struct place){.file = place.file}
                           : (struct place){.module = place.module};
        break;
    case BY_MODULE:
        place = (struct place){.module = place.module};
        break;
    case BY_THREAD:
        return thread_place(paths->places, site);
    default:
        return heading->place;
    }
    return places_intern(paths->places, place);
}

uint32_t ranking_key(struct paths *paths, enum grouping by, const struct site *site)
{
    if (by == BY_PROCESS)
        return site->process.index + 1;
    struct heading heading = headings_find(&paths->headings, site);
    if (by == BY_STACK)
        return paths_find(paths, &heading).index;
    return group_place(paths, by, site, &heading)->index;
}

/* Returns the groups by key, and fills in each counted site's key. */
static GArray *sum_groups(struct paths *paths, const struct ranking_query *query, uint32_t *keys)
{
    GArray *groups = g_array_new(FALSE, TRUE, sizeof(struct group));
    for (struct site_id id = {1}; id.index < selection_sites(&query->selection)->len; id.index++) {
        const struct site *site = selection_site(&query->selection, id);
        uint64_t value = ranking_value(query, id);
        if (value || !query->values)
            headings_look_ahead(&paths->headings, id);
        if ((!value && !query->whole_accounts) || !selection_has_site(&query->selection, site))
            continue;
        uint32_t key = keys[id.index] = ranking_key(paths, query->by, site);
        if (key >= groups->len)
            g_array_set_size(groups, key + 1);
        g_array_index(groups, struct group, key).value += value;
    }
    return groups;
}

int ranking_compare_values(const void *left, const void *right)
{
    return compare_leading_numbers(right, left);
}

/* Returns the groups that are not zero, largest first. The sort is stable. */
static GArray *sort_groups(GArray *by_key, const uint32_t *keys, uint32_t site_count)
{
    GArray *sorted = g_array_new(FALSE, FALSE, sizeof(struct group));
    for (uint32_t i = 1; i < site_count; i++) {
        struct group *group = keys[i] ? &g_array_index(by_key, struct group, keys[i]) : NULL;
        if (group && group->value && !group->key) {
            group->key = keys[i];
            g_array_append_val(sorted, *group);
        }
    }
    g_array_sort(sorted, ranking_compare_values);
    return sorted;
}

/* Boyer and Moore's vote, by weight: a via that has most of an entry's value ends in the lead. */
struct vote {
    const char *via;
    uint64_t lead, cast;
};

static void vote_for_via(struct vote *vote, const char *via, uint64_t value)
{
    vote->cast += value;
    if (via == vote->via)
        vote->lead += value;
    else if (value <= vote->lead)
        vote->lead -= value;
    else
        *vote = (struct vote){via, value - vote->lead, vote->cast};
}

/* A line of a script makes a few objects of its own besides what its library call does. */
static void settle_via(struct entry *entry, struct vote vote)
{
    uint64_t slack = entry->heading.scripted ? vote.cast / 5 : 0;
    entry->other_vias = vote.cast - vote.lead > slack;
    if (vote.cast && (!entry->other_vias || entry->heading.vague_via))
        entry->heading.via = vote.via;
}

static void add_site(struct entry *entry, struct vote *vote, struct paths *paths,
                     const struct ranking_query *query, struct site_id id)
{
    const struct site *site = selection_site(&query->selection, id);
    struct account account = counted_account(query, site);
    account_add(&entry->account, &account);
    uint64_t value = ranking_value(query, id);
    if (!value)
        return;
    entry->value += value;

    struct heading heading = headings_find(&paths->headings, site);
    if (!heading.vague_via)
        vote_for_via(vote, heading.via, value);
    if (entry->heaviest.index && value <= ranking_value(query, entry->heaviest))
        return;
    entry->heaviest = id;
    entry->heading = heading;
    entry->place = group_place(paths, query->by, site, &heading);
}

void ranking_init(struct ranking *ranking, struct paths *paths, const struct ranking_query *query)
{
    uint32_t site_count = selection_sites(&query->selection)->len;
    uint32_t *keys = g_new0(uint32_t, site_count);
    g_autoptr(GArray) by_key = sum_groups(paths, query, keys);
    g_autoptr(GArray) sorted = sort_groups(by_key, keys, site_count);

    *ranking = (struct ranking){.metric = query->metric,
                                .count = MIN(sorted->len, query->top),
                                .group_count = sorted->len,
                                .site_ranks = keys};
    ranking->entries = g_new0(struct entry, ranking->count);
    g_autofree uint32_t *ranks = g_new0(uint32_t, by_key->len + 1);
    for (uint32_t i = 0; i < sorted->len; i++) {
        const struct group *group = &g_array_index(sorted, struct group, i);
        ranking->total += group->value;
        if (i < ranking->count)
            ranks[group->key] = i + 1;
    }
    g_autofree struct vote *votes = g_new0(struct vote, ranking->count);
    for (struct site_id id = {1}; id.index < site_count; id.index++) {
        uint32_t rank = ranking->site_ranks[id.index] = ranks[keys[id.index]];
        if (!rank)
            continue;
        headings_look_ahead(&paths->headings, id);
        add_site(&ranking->entries[rank - 1], &votes[rank - 1], paths, query, id);
    }
    for (size_t i = 0; i < ranking->count; i++)
        settle_via(&ranking->entries[i], votes[i]);
}

void ranking_deinit(struct ranking *ranking)
{
    g_free(ranking->entries);
    g_free(ranking->site_ranks);
}

#include "top/table.h"

#include "analysis/stacks/patterns.h"
#include "profile/selection.h"

static uint64_t identity_of_place(const struct place *place)
{
    uint64_t name = place->name ? g_str_hash(place->name) : 0;
    return (name << 32 | (place->file ? g_str_hash(place->file) : 0)) * 31 + place->line;
}

static uint64_t identity_of_path(const struct paths *paths, struct path_id id)
{
    uint64_t identity = 0;
    for (; id.index; id = paths_get(paths, id)->caller)
        identity =
            identity * UINT64_C(1099511628211) + identity_of_place(paths_get(paths, id)->place);
    return identity;
}

static void add(struct table_row *row, const struct feed *feed, struct site_id id)
{
    const struct account *account = &profile_site(&feed->profile, id)->account;
    const struct change *change = &g_array_index(feed->changes, struct change, id.index);
    row->live += account->live;
    row->blocks += account->live_blocks;
    row->change.growth = (int64_t)((uint64_t)row->change.growth + (uint64_t)change->growth);
    row->change.rate += change->rate;
}

/* Returns the row that a site belongs in, or NULL. `groups` is indexed by a place, path or process.
 */
static struct table_row *row_of(struct feed *feed, const struct table_query *query, GArray *groups,
                                struct site_id id)
{
    const struct site *site = profile_site(&feed->profile, id);
    struct heading heading = headings_find(&feed->paths.headings, site);
    if (query->kind == TABLE_STACKS && identity_of_place(heading.place) != query->line)
        return NULL;
    uint32_t index = query->kind == TABLE_LINES    ? heading.place->index
                     : query->kind == TABLE_STACKS ? paths_find(&feed->paths, &heading).index
                                                   : site->process.index;
    if (index >= groups->len)
        g_array_set_size(groups, index + 1);
    struct table_row *row = &g_array_index(groups, struct table_row, index);
    if (!row->site.index) {
        row->site = id;
        row->identity = query->kind == TABLE_LINES ? identity_of_place(heading.place)
                        : query->kind == TABLE_STACKS
                            ? identity_of_path(&feed->paths, (struct path_id){index})
                            : index;
    }
    return row;
}

static bool *choose_processes(const struct profile *profile, const struct table_query *query)
{
    bool *chosen = g_new0(bool, profile->processes->len);
    bool any_runs = false;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        any_runs |= chosen[id.index] = profile_process(profile, id)->ending == ENDING_RUNNING;
    for (uint32_t i = 1; i < profile->processes->len; i++)
        chosen[i] = query->process && query->kind != TABLE_PROCESSES ? i == query->process
                                                                     : chosen[i] || !any_runs;
    return chosen;
}

#define DESCENDING(one, other) (((one) < (other)) - ((one) > (other)))

static gint compare_rows(gconstpointer left, gconstpointer right, gpointer order)
{
    const struct table_row *one = left, *other = right;
    int first = 0;
    if (GPOINTER_TO_INT(order) == ORDER_GROWTH)
        first = DESCENDING(one->change.growth, other->change.growth);
    else if (GPOINTER_TO_INT(order) == ORDER_RATE)
        first = DESCENDING(one->change.rate, other->change.rate);
    return first ? first : DESCENDING(one->live, other->live);
}

void table_init(struct table *table, struct feed *feed, const struct table_query *query)
{
    const struct profile *profile = &feed->profile;
    g_autofree bool *processes = choose_processes(profile, query);
    g_autofree bool *stacks =
        query->filter ? patterns_filter_stacks(profile, (char *[]){query->filter, NULL}) : NULL;
    struct selection selection = {.profile = profile, .processes = processes, .stacks = stacks};
    g_autoptr(GArray) groups = g_array_new(FALSE, TRUE, sizeof(struct table_row));
    *table = (struct table){.rows = g_array_new(FALSE, FALSE, sizeof(struct table_row))};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        struct table_row *row = selection_has_site(&selection, profile_site(profile, id))
                                    ? row_of(feed, query, groups, id)
                                    : NULL;
        if (row) {
            add(row, feed, id);
            add(&table->total, feed, id);
        }
    }
    for (uint32_t i = 0; i < groups->len; i++)
        if (g_array_index(groups, struct table_row, i).site.index)
            g_array_append_val(table->rows, g_array_index(groups, struct table_row, i));
    g_array_sort_with_data(table->rows, compare_rows, GINT_TO_POINTER(query->order));
    if (query->kind == TABLE_PROCESSES)
        g_array_prepend_val(table->rows, table->total);
}

void table_deinit(struct table *table)
{
    g_clear_pointer(&table->rows, g_array_unref);
}

#include "analysis/process_tree.h"

/* More siblings than this with one executable share a row. */
enum { MOST_LISTED_ALIKE = 3 };
enum { SMALLEST_LISTED_LAUNCHER = 1 << 20 };

/* Node zero is the root above all processes, and a parent has a smaller index than its child. */
struct node {
    uint32_t launchers, others;
    struct process_row row;
    uint32_t index, parent;
    uint64_t branch_peak;
    bool crowd;
};

struct kinship {
    uint32_t parent;
    const char *executable;
};

static guint kinship_hash(gconstpointer key)
{
    const struct kinship *kinship = key;
    return g_direct_hash(kinship->executable) + kinship->parent * 65599;
}

static gboolean kinship_equal(gconstpointer left, gconstpointer right)
{
    const struct kinship *a = left;
    const struct kinship *b = right;
    return a->parent == b->parent && a->executable == b->executable;
}

static GHashTable *kinship_table_create(void)
{
    return g_hash_table_new_full(kinship_hash, kinship_equal, g_free, g_free);
}

/* Returns the table's number for these siblings, which starts at zero. */
static uint32_t *kinship_number(GHashTable *table, uint32_t parent, const char *executable)
{
    struct kinship kinship = {parent, executable};
    uint32_t *number = g_hash_table_lookup(table, &kinship);
    if (!number) {
        struct kinship *key = g_new(struct kinship, 1);
        *key = kinship;
        number = g_new0(uint32_t, 1);
        g_hash_table_insert(table, key, number);
    }
    return number;
}

/* For a process that went on to exec. */
static bool is_launcher(const struct totals *totals, struct process_id id)
{
    return id.index != totals->largest.index &&
           totals->by_process[id.index].peak < SMALLEST_LISTED_LAUNCHER;
}

/* Returns by id the process that a row shows for each: itself, or what a launcher led to by exec.
 * That is none for those that are not listed. */
static struct process_id *find_shown(const struct selection *selection, const struct totals *totals)
{
    const struct profile *profile = selection->profile;
    struct process_id *shown = g_new0(struct process_id, profile->processes->len);
    for (struct process_id id = {profile->processes->len}; id.index-- > 1;) {
        if (!totals_counts_process(selection, id))
            continue;
        if (!shown[id.index].index)
            shown[id.index] = id;
        struct process_id before = profile_predecessor(profile, id);
        if (totals_counts_process(selection, before) && is_launcher(totals, before))
            shown[before.index] = shown[id.index];
    }
    return shown;
}

static bool starts_row(const struct profile *profile, const struct process_id *shown,
                       struct process_id id)
{
    uint32_t own = shown[id.index].index;
    return own && own != shown[profile_process(profile, id)->parent.index].index;
}

/* Fills in the shown process above each, and returns the sizes of the sets of siblings. */
static GHashTable *count_siblings(const struct profile *profile, const struct process_id *shown,
                                  uint32_t *parents)
{
    GHashTable *siblings = kinship_table_create();
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        uint32_t parent = profile_process(profile, id)->parent.index;
        parents[id.index] = shown[parent].index ? shown[parent].index : parents[parent];
        const struct process *process = profile_process(profile, shown[id.index]);
        if (starts_row(profile, shown, id))
            *kinship_number(siblings, parents[id.index], process->executable) +=
                process_weight(process);
    }
    return siblings;
}

/* `id` is one of the programs that `shown` stands for. */
static void add_to_node(struct node *node, const struct totals *totals, struct process_id id,
                        struct process_id shown)
{
    const struct account *account = &totals->by_process[id.index];
    if (!node->row.largest.index || account->peak > node->row.peak) {
        node->row.largest = shown;
        node->row.peak = node->branch_peak = account->peak;
    }
    node->row.allocations += account->allocations;
}

static void add_casualty(struct process_row *row, const struct totals *totals, struct process_id id,
                         uint64_t weight)
{
    row->killed += weight;
    if (row->killed == weight ||
        totals->by_process[id.index].peak > totals->by_process[row->casualty.index].peak)
        row->casualty = id;
}

/* Summed ones that called exec are counted as what they became, if that is in the same row. */
static void count_in_node(struct node *node, const struct process *process)
{
    if (process->summed && process->ending == ENDING_REPLACED)
        node->launchers += process->summed;
    else
        node->others += process_weight(process);
    node->row.count = MAX(node->launchers, node->others);
}

static GArray *build_nodes(const struct selection *selection, const struct totals *totals,
                           uint32_t *row_ids)
{
    const struct profile *profile = selection->profile;
    uint32_t process_count = profile->processes->len;
    g_autofree struct process_id *shown = find_shown(selection, totals);
    g_autofree uint32_t *parents = g_new0(uint32_t, process_count);
    g_autofree uint32_t *node_of = g_new0(uint32_t, process_count);
    g_autoptr(GHashTable) siblings = count_siblings(profile, shown, parents);
    g_autoptr(GHashTable) crowds = kinship_table_create();
    GArray *nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct node)), 1);

    for (struct process_id id = {1}; id.index < process_count; id.index++) {
        if (!starts_row(profile, shown, id))
            continue;
        const char *executable = profile_process(profile, shown[id.index])->executable;
        struct node node = {.index = nodes->len, .parent = node_of[parents[id.index]]};
        const struct node *parent = &g_array_index(nodes, struct node, node.parent);
        node.row.depth = node.parent ? parent->row.depth + 1 : 0;
        node.crowd = parent->crowd ||
                     *kinship_number(siblings, parents[id.index], executable) > MOST_LISTED_ALIKE;
        uint32_t *shared = kinship_number(crowds, node.parent, executable);
        if (!node.crowd || !*shared) {
            *shared = node.index;
            g_array_append_val(nodes, node);
        }
        node_of[shown[id.index].index] = *shared;
        count_in_node(&g_array_index(nodes, struct node, *shared),
                      profile_process(profile, shown[id.index]));
    }
    for (struct process_id id = {1}; id.index < process_count; id.index++) {
        struct process_id last = shown[id.index];
        if (!last.index)
            continue;
        struct node *node = &g_array_index(nodes, struct node, node_of[last.index]);
        add_to_node(node, totals, id, last);
        node->row.id = node->index;
        if (row_ids)
            row_ids[id.index] = node->index;
        if (profile_process(profile, id)->ending == ENDING_KILLED)
            add_casualty(&node->row, totals, id, process_weight(profile_process(profile, id)));
        if (id.index != last.index && !node->row.launcher.index &&
            profile_process(profile, id)->origin != ORIGIN_FORKED)
            node->row.launcher = id;
    }
    return nodes;
}

static int compare_nodes(const void *left, const void *right)
{
    const struct node *a = left;
    const struct node *b = right;
    return (a->branch_peak < b->branch_peak) - (a->branch_peak > b->branch_peak);
}

/* The sort is stable, so the root stays first and every parent stays before its children. */
static void sort_by_branch_peak(GArray *nodes)
{
    for (uint32_t i = nodes->len - 1; i > 0; i--) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        struct node *parent = &g_array_index(nodes, struct node, node->parent);
        parent->branch_peak = MAX(parent->branch_peak, node->branch_peak);
    }
    g_array_sort(nodes, compare_nodes);
}

static void mark_open_levels(GArray *rows)
{
    uint64_t open = 0;
    for (uint32_t i = rows->len; i-- > 0;) {
        struct process_row *row = &g_array_index(rows, struct process_row, i);
        uint64_t level = UINT64_C(1) << MIN(row->depth, 63);
        row->open_levels = open & (level | (level - 1));
        open = row->open_levels | level;
    }
}

GArray *process_tree_rows(const struct selection *selection, const struct totals *totals,
                          size_t most_rows, uint32_t *processes_left_out, uint32_t *row_ids)
{
    g_autoptr(GArray) nodes = build_nodes(selection, totals, row_ids);
    sort_by_branch_peak(nodes);
    uint32_t kept = (uint32_t)MIN(nodes->len - 1, most_rows);
    *processes_left_out = 0;
    for (uint32_t i = kept + 1; i < nodes->len; i++)
        *processes_left_out += g_array_index(nodes, struct node, i).row.count;

    /* Each node takes the next free stretch of its parent's rows, as long as its own branch. */
    g_autofree uint32_t *lengths = g_new0(uint32_t, nodes->len);
    g_autofree uint32_t *next_row = g_new0(uint32_t, nodes->len);
    for (uint32_t i = kept; i > 0; i--) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        lengths[node->parent] += ++lengths[node->index];
    }
    GArray *rows = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct process_row)), kept);
    for (uint32_t i = 1; i <= kept; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        g_array_index(rows, struct process_row, next_row[node->parent]) = node->row;
        next_row[node->index] = next_row[node->parent] + 1;
        next_row[node->parent] += lengths[node->index];
    }
    mark_open_levels(rows);
    return rows;
}

#include "scan/graph/holder_tree.h"

#include "base/pair_index.h"
#include "profile/leaks.h"
#include "scan/types/block_types.h"

enum { MOST_STEPS = 1 << 20, RECENT_STEPS = 1024 };

/* A type, or a member with the type that it is of. */
struct label {
    const char *type, *member;
};

/* Boyer and Moore's, by weight. The leader has at least `lead` of what was cast. */
struct vote {
    struct label leader;
    uint64_t lead, cast;
};

struct step {
    uint32_t parent, site, depth;
    uint32_t root; /* Of a step without a parent: its index in the graph's roots. */
    bool shared;
    struct amount own, retained;
    struct vote type, member;
};

struct recent_step {
    uint32_t parent, site, step;
};

struct tree {
    GArray *steps; /* The first is a placeholder. */
    GHashTable *children;
    struct recent_step recent[RECENT_STEPS];
};

static struct step *step_at(const struct tree *tree, uint32_t id)
{
    return &g_array_index(tree->steps, struct step, id);
}

static uint32_t add_step(struct tree *tree, struct step step)
{
    return g_array_append_val(tree->steps, step)->len - 1;
}

/* Returns the parent itself if there is no room. */
static uint32_t find_step(struct tree *tree, uint32_t parent, uint32_t site)
{
    uint32_t id = pair_index_get(tree->children, parent, site);
    if (id)
        return id;
    for (id = parent; step_at(tree, id)->parent; id = step_at(tree, id)->parent)
        if (step_at(tree, id)->site == site)
            return id;
    uint32_t depth = step_at(tree, parent)->depth + 1;
    if (depth > HOLDER_TREE_DEPTH || tree->steps->len >= MOST_STEPS)
        return parent;
    id = add_step(tree, (struct step){.parent = parent, .site = site, .depth = depth});
    pair_index_put(tree->children, parent, site, id);
    return id;
}

static uint32_t add_block(struct tree *tree, uint32_t parent, uint32_t site, struct amount weight)
{
    struct recent_step *recent = &tree->recent[pair_hash(pair_key(parent, site)) % RECENT_STEPS];
    if (recent->parent != parent || recent->site != site)
        *recent = (struct recent_step){parent, site, find_step(tree, parent, site)};
    struct step *step = step_at(tree, recent->step);
    struct amount amount = site ? weight : (struct amount){0};
    amount_add(&step->retained, amount);
    if (step->site == site)
        amount_add(&step->own, amount);
    return recent->step;
}

static void cast_vote(struct vote *vote, struct label label, uint64_t weight)
{
    vote->cast += weight;
    if (label.type == vote->leader.type && label.member == vote->leader.member)
        vote->lead += weight;
    else if (weight <= vote->lead)
        vote->lead -= weight;
    else
        *vote = (struct vote){label, weight - vote->lead, vote->cast};
}

static struct label winner_of(const struct vote *vote)
{
    return vote->lead > vote->cast / 2 ? vote->leader : (struct label){0};
}

/* `holder` is the number of the block's dominator, or of the root that shares it. If that does not
 * point to the block itself, its member is the one by which the search left it. For that, the
 * `parents` of the numbers that have been passed give way to their latest children. */
static void label_block(struct step *step, bool is_entry, const struct graph *graph,
                        struct search *search, uint32_t number, uint32_t holder)
{
    uint32_t block = search->nodes[number], from = search->nodes[holder];
    uint64_t weight = graph_weigh(graph, block).bytes + 1;
    search->parents[search->parents[number]] = number;
    if (step->site == graph->sites[block])
        cast_vote(&step->type, (struct label){.type = block_types_name(graph->types, block)},
                  weight);
    if (!is_entry)
        return;
    const char *type = from < graph->block_count ? block_types_name(graph->types, from) : NULL;
    const char *member =
        block_types_member(graph->types, from, block)
            ?: block_types_member(graph->types, from, search->nodes[search->parents[holder]]);
    cast_vote(&step->member, (struct label){type, member}, weight);
}

/* `steps` comes with each number's dominator, which gives way to its step. */
static void fold(struct tree *tree, const struct graph *graph, struct search *search,
                 uint32_t *steps)
{
    bool has_names = graph->types && graph->types->names->len > 1;
    uint32_t root = 0, root_number = 0, shared = 0;
    for (uint32_t number = 1; number < search->count; number++) {
        uint32_t node = search->nodes[number], dominator = steps[number];
        if (node >= graph->block_count) {
            root = node - graph->block_count;
            root_number = number;
            shared = 0;
            steps[number] = add_step(tree, (struct step){.root = root});
            continue;
        }
        if (!dominator && !shared)
            shared = add_step(tree, (struct step){.root = root, .shared = true});
        uint32_t parent = dominator ? steps[dominator] : shared;
        steps[number] = add_block(tree, parent, graph->sites[node], graph_weigh(graph, node));
        struct step *step = step_at(tree, steps[number]);
        if (has_names)
            label_block(step, step->parent == parent, graph, search, number,
                        dominator ?: root_number);
    }
    for (uint32_t id = tree->steps->len - 1; id > 0; id--)
        amount_add(&step_at(tree, step_at(tree, id)->parent)->retained,
                   step_at(tree, id)->retained);
}

/* A parent always comes before its children. */
static gint compare_steps(gconstpointer first, gconstpointer second, gpointer tree)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    uint64_t a_bytes = step_at(tree, a)->retained.bytes, b_bytes = step_at(tree, b)->retained.bytes;
    return a_bytes != b_bytes ? (a_bytes < b_bytes) - (a_bytes > b_bytes) : (a > b) - (a < b);
}

static void add_largest(struct tree *tree, const struct graph *graph, struct profile *profile)
{
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id < tree->steps->len; id++)
        if (step_at(tree, id)->retained.blocks)
            g_array_append_val(order, id);
    g_array_sort_with_data(order, compare_steps, tree);
    g_autofree uint32_t *holders = g_new0(uint32_t, tree->steps->len);
    for (uint32_t i = 0; i < MIN(order->len, HOLDER_TREE_KEPT); i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        const struct step *step = step_at(tree, id);
        struct holder holder = {.parent = holders[step->parent],
                                .kind = step->site ? HOLDER_BLOCKS : HOLDER_UNBOOKED,
                                .site = {step->site}};
        if (!step->parent)
            holder = g_array_index(graph->roots, struct holder, step->root);
        struct label way = winner_of(&step->member);
        if (way.type == winner_of(&step_at(tree, step->parent)->type).type)
            holder.member = way.member;
        holder.type = winner_of(&step->type).type;
        holder.shared = step->shared;
        holder.own = step->own;
        holder.retained = step->retained;
        holders[id] = profile_add_holder(profile, holder);
    }
}

struct amount holder_tree_add(struct graph *graph, struct search *search, struct profile *profile)
{
    g_autofree uint32_t *dominators = dominators_find(search, graph);
    g_autoptr(GArray) steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct step)), 1);
    g_autoptr(GHashTable) children = pair_index_create();
    struct tree tree = {.steps = steps, .children = children};
    fold(&tree, graph, search, dominators);
    add_largest(&tree, graph, profile);
    return step_at(&tree, 0)->retained;
}

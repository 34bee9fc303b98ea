/* Folded stacks, "root;…;leaf VALUE", for flame graphs.
 *
 * Stacks whose names begin alike are walked together, depth first. So each line changes only the
 * end of the one before, and no tree of names is kept.
 */
#include "analysis/stacks/places.h"
#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>

/* The stacks that lead to a value. A node is a stack's id or, after those, a site's. */
struct tree {
    const struct report_options *options;
    struct places *places;
    uint32_t stack_count;
    uint32_t *first_child;  /* By stack. */
    uint32_t *next_sibling; /* By node. */
};

/* A name that is still to be written, after the first `prefix` bytes of the line. */
struct cursor {
    const struct place *place;
    size_t prefix;
    uint32_t node;
    uint32_t step; /* Of a stack's frame. */
};

static const struct site *site_of(const struct tree *tree, uint32_t node)
{
    return selection_site(&tree->options->selection, (struct site_id){node - tree->stack_count});
}

static uint64_t value_of(const struct tree *tree, uint32_t node)
{
    return metric_value(tree->options->metric, &site_of(tree, node)->account);
}

static const struct stack *stack_of(const struct tree *tree, uint32_t node)
{
    return profile_stack(tree->options->selection.profile, (struct stack_id){node});
}

static const struct steps *steps_of(const struct tree *tree, uint32_t node)
{
    return places_of_frame(tree->places, stack_of(tree, node)->frame);
}

/* A stack that has a child is linked already. */
static void link_site(struct tree *tree, uint32_t node)
{
    uint32_t parent = site_of(tree, node)->stack.index;
    for (;; node = parent, parent = stack_of(tree, parent)->caller.index) {
        tree->next_sibling[node] = tree->first_child[parent];
        tree->first_child[parent] = node;
        if (!parent || tree->next_sibling[node])
            return;
    }
}

static void add_step(const struct tree *tree, uint32_t node, uint32_t step, size_t prefix,
                     GArray *cursors)
{
    struct cursor cursor = {steps_of(tree, node)->at[step].place, prefix, node, step};
    g_array_append_val(cursors, cursor);
}

/* Returns the value of the stack's own sites. A site without a stack gets a name instead. */
static uint64_t add_children(const struct tree *tree, uint32_t stack, size_t prefix,
                             GArray *cursors)
{
    uint64_t value = 0;
    for (uint32_t node = tree->first_child[stack]; node; node = tree->next_sibling[node]) {
        if (node < tree->stack_count) {
            add_step(tree, node, steps_of(tree, node)->count - 1, prefix, cursors);
        } else if (stack) {
            value += value_of(tree, node);
        } else {
            struct cursor cursor = {places_named(tree->places, site_stand_in(site_of(tree, node))),
                                    .node = node};
            g_array_append_val(cursors, cursor);
        }
    }
    return value;
}

/* Adds what follows the cursor, and returns the value that ends there. */
static uint64_t advance(const struct tree *tree, struct cursor cursor, size_t prefix,
                        GArray *cursors)
{
    if (cursor.node >= tree->stack_count)
        return value_of(tree, cursor.node);
    if (!cursor.step)
        return add_children(tree, cursor.node, prefix, cursors);
    add_step(tree, cursor.node, cursor.step - 1, prefix, cursors);
    return 0;
}

static gint earliest_place_last(gconstpointer first, gconstpointer second)
{
    const struct cursor *a = first, *b = second;
    return (a->place->index < b->place->index) - (a->place->index > b->place->index);
}

/* `names` holds what has been made safe so far, by place. */
static const char *safe_name(GPtrArray *names, const struct place *place)
{
    if (place->index >= names->len)
        g_ptr_array_set_size(names, (gint)place->index + 1);
    if (!names->pdata[place->index])
        names->pdata[place->index] = text_safe(place->name);
    return names->pdata[place->index];
}

static void write_lines(const struct tree *tree, FILE *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct cursor));
    g_autoptr(GArray) next = g_array_new(FALSE, FALSE, sizeof(struct cursor));
    add_children(tree, 0, 0, next);
    while ((pending->len || next->len) && !ferror(out)) {
        g_array_sort(next, earliest_place_last);
        g_array_append_vals(pending, next->data, next->len);
        g_array_set_size(next, 0);

        const struct cursor *cursors = (const struct cursor *)pending->data;
        struct cursor top = cursors[pending->len - 1];
        g_string_truncate(line, top.prefix);
        if (line->len > 0)
            g_string_append_c(line, ';');
        g_string_append(line, safe_name(names, top.place));
        uint64_t value = 0;
        guint left = pending->len;
        while (left && cursors[left - 1].place == top.place &&
               cursors[left - 1].prefix == top.prefix)
            left--;
        for (guint i = left; i < pending->len; i++)
            value += advance(tree, cursors[i], line->len, next);
        g_array_set_size(pending, left);
        if (value > 0) {
            fwrite(line->str, 1, line->len, out);
            fprintf(out, " %" PRIu64 "\n", value);
        }
    }
}

void report_folded(const struct report_options *options, FILE *out)
{
    const struct selection *selection = &options->selection;
    uint32_t stack_count = selection->profile->stacks->len;
    uint32_t node_count = stack_count + selection_sites(selection)->len;
    g_autofree uint32_t *first_child = g_new0(uint32_t, stack_count);
    g_autofree uint32_t *next_sibling = g_new(uint32_t, node_count);
    struct tree tree = {options, places_create(selection->profile, DETAIL_NAMES, NULL), stack_count,
                        first_child, next_sibling};
    for (uint32_t node = node_count; --node > stack_count;)
        if (value_of(&tree, node) && selection_has_site(selection, site_of(&tree, node)))
            link_site(&tree, node);
    write_lines(&tree, out);
    places_destroy(tree.places);
}

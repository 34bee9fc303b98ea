/* Folded stacks, "root;…;leaf VALUE", for flame graphs. */
#include "base/cleanup.h"
#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>

struct node {
    struct path_id next_sibling;
    uint32_t value; /* Its index among the values, or zero. Most paths only lead to others. */
};

/* A path's first callee has the lowest id, and the others follow it in their order. */
static void link_callees(const struct paths *paths, struct node *nodes)
{
    for (struct path_id path = {paths->table->len - 1}; path.index > 0; path.index--) {
        struct path_id first = paths_get(paths, paths_get(paths, path)->caller)->first_callee;
        if (path.index == first.index)
            continue;
        nodes[path.index].next_sibling = nodes[first.index].next_sibling;
        nodes[first.index].next_sibling = path;
    }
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

/* Takes each path that it leaves out of `lengths`. */
static struct path_id next_path(const struct paths *paths, const struct node *nodes,
                                struct path_id path, GArray *lengths)
{
    struct path_id next = paths_get(paths, path)->first_callee;
    uint32_t depth = lengths->len;
    for (; !next.index && path.index; path = paths_get(paths, path)->caller, depth--)
        next = nodes[path.index].next_sibling;
    if (depth < lengths->len)
        g_array_set_size(lengths, depth);
    return next;
}

/* Lines are written depth first, so each one changes only the end of the line before. */
static void write_lines(const struct paths *paths, const struct node *nodes, const GArray *values,
                        FILE *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    /* Of the text of the present path and of each of its callers. */
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof line->len);
    for (struct path_id path = paths_get(paths, (struct path_id){0})->first_callee;
         path.index && !ferror(out); path = next_path(paths, nodes, path, lengths)) {
        g_string_truncate(line, lengths->len ? g_array_index(lengths, gsize, lengths->len - 1) : 0);
        if (line->len > 0)
            g_string_append_c(line, ';');
        g_string_append(line, safe_name(names, paths_get(paths, path)->place));
        g_array_append_val(lengths, line->len);

        uint64_t value = g_array_index(values, uint64_t, nodes[path.index].value);
        if (value > 0) {
            fwrite(line->str, 1, line->len, out);
            fprintf(out, " %" PRIu64 "\n", value);
        }
    }
}

void report_folded(const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, profile, DETAIL_NAMES, NULL);

    g_autoptr(GArray) values = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint64_t)), 1);
    g_autoptr(GArray) nodes = g_array_new(FALSE, TRUE, sizeof(struct node));
    for (struct site_id id = {1}; id.index < selection_sites(&options->selection)->len;
         id.index++) {
        const struct site *site = selection_site(&options->selection, id);
        uint64_t value = metric_value(options->metric, &site->account);
        if (value == 0 || !selection_has_site(&options->selection, site))
            continue;
        struct heading heading = headings_find(&paths.headings, site);
        struct path_id path = paths_find(&paths, &heading);
        g_array_set_size(nodes, paths.table->len);
        struct node *node = &g_array_index(nodes, struct node, path.index);
        if (!node->value)
            node->value = g_array_set_size(values, values->len + 1)->len - 1;
        g_array_index(values, uint64_t, node->value) += value;
    }
    link_callees(&paths, (struct node *)nodes->data);
    write_lines(&paths, (const struct node *)nodes->data, values, out);
}

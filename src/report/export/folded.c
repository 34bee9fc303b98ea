/* Folded stacks, "root;…;leaf VALUE", for flame graphs. */
#include "base/cleanup.h"
#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>

/* Lines are written depth first, so each one changes only the end of the line before. */
struct node {
    struct path_id first_callee, next_sibling;
    size_t length; /* Of its text, once that is written. */
};

static struct node *link_callees(const struct paths *paths)
{
    struct node *nodes = g_new0(struct node, paths->table->len);
    for (struct path_id path = {paths->table->len - 1}; path.index > 0; path.index--) {
        struct node *caller = &nodes[paths_get(paths, path)->caller.index];
        nodes[path.index].next_sibling = caller->first_callee;
        caller->first_callee = path;
    }
    return nodes;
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

static struct path_id next_path(const struct paths *paths, const struct node *nodes,
                                struct path_id path)
{
    struct path_id next = nodes[path.index].first_callee;
    for (; !next.index && path.index; path = paths_get(paths, path)->caller)
        next = nodes[path.index].next_sibling;
    return next;
}

static void write_lines(const struct paths *paths, const GArray *values, FILE *out)
{
    g_autofree struct node *nodes = link_callees(paths);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    for (struct path_id path = nodes[0].first_callee; path.index && !ferror(out);
         path = next_path(paths, nodes, path)) {
        g_string_truncate(line, nodes[paths_get(paths, path)->caller.index].length);
        if (line->len > 0)
            g_string_append_c(line, ';');
        g_string_append(line, safe_name(names, paths_get(paths, path)->place));
        nodes[path.index].length = line->len;

        uint64_t value = g_array_index(values, uint64_t, path.index);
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

    g_autoptr(GArray) values = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (struct site_id id = {1}; id.index < selection_sites(&options->selection)->len;
         id.index++) {
        const struct site *site = selection_site(&options->selection, id);
        uint64_t value = metric_value(options->metric, &site->account);
        if (value == 0 || !selection_has_site(&options->selection, site))
            continue;
        struct heading heading = headings_find(&paths.headings, site);
        struct path_id path = paths_find(&paths, &heading);
        g_array_set_size(values, paths.table->len);
        g_array_index(values, uint64_t, path.index) += value;
    }
    write_lines(&paths, values, out);
}

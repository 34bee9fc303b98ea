#include "report/text/chains.h"

#include "base/text.h"

#include <string.h>

enum { STACK_DEPTH = 12, TREE_DEPTH = 8, DEEPEST_TREE = 200, ELLIPSIS_WIDTH = 4 };

static struct branch heaviest_caller(const struct layout *layout, const struct branch *branch)
{
    g_autoptr(GArray) callers = callers_split(&layout->paths, branch);
    return g_array_index(callers, struct branch, 0);
}

/* Zero stands for as many as fit on one line. */
static size_t chain_depth(const struct report_options *options)
{
    if (options->depth > 0)
        return options->depth;
    if (options->full)
        return SIZE_MAX;
    return options->by_chosen && options->by == BY_STACK ? STACK_DEPTH : 0;
}

/* Follows the heaviest callers while they keep most of the weight and there is room, adding each
 * one's text to `links`. Returns the strands that have them all. */
static struct branch follow_chain(struct layout *layout, struct branch chain, size_t room,
                                  GPtrArray *links)
{
    size_t depth = chain_depth(layout->options);
    for (size_t used = 0;;) {
        struct branch caller = heaviest_caller(layout, &chain);
        bool first = links->len == 0;
        if (!caller.place && (first || caller.count == chain.count))
            return caller;
        if (!caller.place || (!first && caller.value <= chain.value / 2))
            break;
        g_autofree char *link = layout_caller(layout, caller.place, chain.place);
        used += text_width(link) + 1;
        if (!first && (depth ? links->len == depth : used + ELLIPSIS_WIDTH > room))
            break;
        g_ptr_array_add(links, g_steal_pointer(&link));
        chain = caller;
    }
    g_ptr_array_add(links, g_strdup("← …"));
    return chain;
}

static void print_links(struct layout *layout, const GPtrArray *links)
{
    struct screen *screen = &layout->screen;
    screen->indent = screen->column;
    for (uint32_t i = 0; i < links->len; i++) {
        const char *link = g_ptr_array_index(links, i);
        if (strcmp(link, "← …") == 0 && !screen_fits(screen, ELLIPSIS_WIDTH))
            break;
        screen_field(screen, layout->options->full ? screen->width : 1, STYLE_PLAIN, link);
    }
    screen_end_line(screen);
}

static void start_weighted_line(struct layout *layout, enum metric metric, uint64_t value,
                                size_t end)
{
    screen_put_right(&layout->screen, STYLE_FAINT, layout_value(metric, value).text, end);
    screen_indent(&layout->screen, end + 1);
}

void chains_print(struct layout *layout, enum metric metric, GArray *strands, size_t most)
{
    struct screen *screen = &layout->screen;
    struct branch rest =
        callers_start(&layout->paths, (struct strand *)strands->data, strands->len);
    uint64_t whole = rest.value;
    size_t indent = layout_row_indent(layout, metric);
    size_t value_end =
        indent + strlen(layout_value(metric, metric_is_bytes(metric) ? 1024 : whole).text);
    size_t room = screen->width - MIN(screen->width, rest.count > 1 ? value_end + 1 : indent);

    /* Each chain shows its weight, so a trifle that is left over needs no line. */
    for (size_t shown = 0; rest.count > 0 && rest.value >= whole / 20; shown++) {
        g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
        struct branch chain = follow_chain(layout, rest, room, links);
        bool minor = shown > 0 && chain.value < whole / 10;
        if (minor || (shown >= most && chain.count < rest.count)) {
            start_weighted_line(layout, metric, rest.value, value_end);
            screen_prose(screen, STYLE_FAINT, "by %s",
                         units_count_of(rest.count, "other path").text);
            screen_end_line(screen);
            return;
        }
        if (chain.value == whole && links->len == 0)
            return;
        if (links->len == 0)
            g_ptr_array_add(links, g_strdup("with no caller of your own"));
        if (chain.value < whole)
            start_weighted_line(layout, metric, chain.value, value_end);
        screen_pad(screen, indent);
        print_links(layout, links);

        struct strand *after = chain.strands + chain.count;
        memmove(chain.strands, after, (size_t)(rest.strands + rest.count - after) * sizeof *after);
        rest = callers_start(&layout->paths, rest.strands, rest.count - chain.count);
    }
}

struct tree {
    struct layout *layout;
    enum metric metric;
    uint64_t total;
    size_t depth;
    GString *guides; /* What the rows of the present level start with. */
};

static void print_twig(const struct tree *tree, uint64_t value, bool last, enum style style,
                       const char *text)
{
    struct screen *screen = &tree->layout->screen;
    layout_start_row(tree->layout, tree->metric, value, tree->total);
    screen_put(screen, STYLE_FAINT, tree->guides->str);
    screen_put(screen, STYLE_FAINT, last ? "└ " : "├ ");
    screen->indent = screen->column;
    screen_field(screen, 0, style, text);
    screen_end_line(screen);
}

/* Drops the strands that end here and the callers below 1%, and adds up the latter if
 * together they matter. */
static struct branch prune(const struct tree *tree, GArray *callers)
{
    struct branch minor = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < callers->len; i++) {
        struct branch caller = g_array_index(callers, struct branch, i);
        if (caller.place && (i == 0 || caller.value >= tree->total / 100)) {
            g_array_index(callers, struct branch, kept++) = caller;
        } else if (caller.place) {
            minor.value += caller.value;
            minor.count++;
        }
    }
    g_array_set_size(callers, kept);
    return minor.value >= tree->total / 100 ? minor : (struct branch){0};
}

/* Recurses to at most DEEPEST_TREE levels. */
static void print_callers(const struct tree *tree, const struct branch *branch, size_t level)
{
    g_autoptr(GArray) callers = callers_split(&tree->layout->paths, branch);
    struct branch minor = prune(tree, callers);
    size_t guides_length = tree->guides->len;
    for (uint32_t i = 0; i < callers->len; i++) {
        const struct branch *caller = &g_array_index(callers, struct branch, i);
        bool last = i + 1 == callers->len && minor.count == 0;
        g_autofree char *link = layout_caller(tree->layout, caller->place, branch->place);
        print_twig(tree, caller->value, last, STYLE_PLAIN, link + strlen("← "));
        g_string_append(tree->guides, last ? "  " : "│ ");
        if (level < tree->depth && caller->value >= tree->total / 100)
            print_callers(tree, caller, level + 1);
        g_string_truncate(tree->guides, guides_length);
    }
    if (minor.count > 0)
        print_twig(tree, minor.value, true, STYLE_FAINT,
                   units_count_of(minor.count, "other caller").text);
}

void chains_print_tree(struct layout *layout, enum metric metric, GArray *strands, uint64_t total)
{
    size_t depth = layout->options->depth ? MIN(layout->options->depth, DEEPEST_TREE) : TREE_DEPTH;
    g_autoptr(GString) guides = g_string_new(NULL);
    struct branch root =
        callers_start(&layout->paths, (struct strand *)strands->data, strands->len);
    print_callers(&(struct tree){layout, metric, total, depth, guides}, &root, 1);
}

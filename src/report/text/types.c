#include "report/text/types.h"

#include "analysis/cycles.h"
#include "profile/leaks.h"
#include "report/text/block_columns.h"
#include "report/text/holders.h"

enum { GAP = 2, LIST_ENTRIES = 20, NOTABLE_PART = 10, LOOP_STEPS = 8 };

/* An inspected process's sites are only named after types. */
static bool is_code(const struct profile *profile, struct site_id site)
{
    return site.index && !profile_process(profile, profile_site(profile, site)->process)->inspected;
}

static void print_loop_step(struct layout *layout, const char *before, const struct loop_step *step,
                            const char *member)
{
    g_autofree char *name =
        step->type ? layout_type(layout, step->type, member) : holder_text_site(layout, step->site);
    bool is_site = !step->type && is_code(layout->profile, step->site);
    g_autofree char *text = g_strconcat(before, is_site ? "block from " : "", name, NULL);
    screen_field(&layout->screen, 1, step->type ? STYLE_NAME : STYLE_PLAIN, text);
}

static void print_loop(struct layout *layout, struct cycle cycle)
{
    const struct loop_step *steps = cycle.steps;
    screen_indent(&layout->screen, layout_row_indent(layout, METRIC_LEAKED));
    screen_put(&layout->screen, steps->is_doubtful ? STYLE_PLAIN : STYLE_WARNING,
               steps->is_doubtful ? "a cycle, or only links back:" : "a cycle:");
    for (uint32_t i = 0; i < cycle.length; i++) {
        if (layout->options->full || i + 1 < LOOP_STEPS || i + 1 == cycle.length)
            print_loop_step(layout, i ? "→ " : "", &steps[i], steps[i].member);
        else if (i + 1 == LOOP_STEPS)
            screen_field(&layout->screen, 1, STYLE_FAINT, "→ …");
    }
    print_loop_step(layout, "→ ", steps, NULL);
    screen_end_line(&layout->screen);
}

/* Of the loops whose site has that rank, or else whose first block has that type. */
static void print_largest_loop(struct layout *layout, const uint32_t *ranks, size_t rank,
                               const char *type)
{
    struct cycle largest = {0};
    uint64_t most = 0;
    if (!layout->cycles)
        layout->cycles = cycles_list(layout->selection, &layout->paths.headings);
    for (guint i = 0; i < layout->cycles->len; i++) {
        struct cycle cycle = g_array_index(layout->cycles, struct cycle, i);
        const struct loop_step *step = cycle.steps;
        uint64_t bytes = profile_site(layout->profile, step->loop)->account.leaked;
        if ((ranks ? ranks[step->loop.index] == rank : step->type == type) && bytes > most) {
            largest = cycle;
            most = bytes;
        }
    }
    if (largest.length)
        print_loop(layout, largest);
}

void type_text_print_loop(struct layout *layout, const struct ranking *ranking, size_t index)
{
    print_largest_loop(layout, ranking->site_ranks, index + 1, NULL);
}

static void print_total(struct layout *layout, const struct block_columns *columns,
                        const struct type_total *total, enum scanned_part part, uint64_t whole)
{
    struct screen *screen = &layout->screen;
    struct amount amount = total->parts[part];
    uint64_t leaked = part == SCANNED_LIVE ? total->parts[SCANNED_LEAKED].bytes : 0;
    g_autofree char *name = layout_type(layout, total->type, NULL);
    layout_start_row(layout, METRIC_LIVE, amount.bytes, whole);
    block_columns_print(columns, layout, total->type ? STYLE_NAME : STYLE_PLAIN, name,
                        amount.blocks);
    if (leaked) {
        g_autofree char *fate =
            g_strconcat(leaked == amount.bytes ? "all" : units_size(leaked).text, " leaked", NULL);
        screen_field(screen, GAP, STYLE_WARNING, fate);
    }
    if (is_code(layout->profile, total->heaviest)) {
        g_autofree char *site = holder_text_site(layout, total->heaviest);
        bool is_most = total->heaviest_bytes >= amount.bytes - amount.bytes / NOTABLE_PART;
        g_autofree char *origin = g_strconcat(is_most ? "from " : "largest site: ", site, NULL);
        screen_field(screen, GAP, STYLE_PLAIN, origin);
    }
    screen_end_line(screen);
    if (part == SCANNED_LEAKED && total->type)
        print_largest_loop(layout, NULL, 0, total->type);
}

static void print_title(struct layout *layout, enum scanned_part part, struct amount whole)
{
    static const char *const titles[] = {"Live", "Leaked", "Still reachable"};
    const struct leak_totals *scans = &layout->findings.leaks;
    g_autoptr(GString) title = g_string_new(titles[part]);
    if (part == SCANNED_UNLEAKED && scans->possibly_held.blocks)
        g_string_append(title, " or possibly held");
    if (scans->live_scan_ns)
        g_string_append_printf(title, " when scanned at %s",
                               units_duration(scans->live_scan_ns).text);
    g_string_append_printf(title, ", by type: %s", amount_text(whole).text);
    layout_title(layout, title->str);
}

void type_text_print(struct layout *layout, enum scanned_part part, bool needed)
{
    g_autoptr(GArray) list = types_total(layout->selection, part);
    const struct type_total *totals = (const struct type_total *)list->data;
    if (!list->len && !needed)
        return;
    struct amount whole = {0};
    for (guint i = 0; i < list->len; i++)
        amount_add(&whole, totals[i].parts[part]);
    print_title(layout, part, whole);
    size_t shown = MIN(list->len, layout->options->top ?: LIST_ENTRIES);
    uint64_t rest = whole.bytes;
    struct block_columns columns = {0};
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *name = layout_type(layout, totals[i].type, NULL);
        block_columns_widen(&columns, layout, name, totals[i].parts[part].blocks);
    }
    for (size_t i = 0; i < shown; i++) {
        print_total(layout, &columns, &totals[i], part, whole.bytes);
        rest -= totals[i].parts[part].bytes;
    }
    if (shown < list->len) {
        layout_start_row(layout, METRIC_LIVE, rest, whole.bytes);
        screen_prose(&layout->screen, STYLE_FAINT, "in %s",
                     units_count_of(list->len - shown, "other type").text);
        screen_end_line(&layout->screen);
    }
    if (!list->len)
        layout_print_line(layout, STYLE_PLAIN, "None.");
    else if (layout->profile->typed_blocks->len == 1)
        layout_print_line(layout, STYLE_WARNING,
                          "The scan found no types. They take vtables, or a build with -g.");
}

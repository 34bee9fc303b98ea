#include "report/text/resident_table.h"

#include "profile/resident.h"
#include "profile/waste.h"
#include "report/text/section.h"

enum { LABEL_END = 25, VALUE_WIDTH = 12, SHARE_WIDTH = 5 };
enum { NOTABLY_PINNED = 1 << 20, NOTABLE_DIVISOR = 50, FEWEST_PINNERS = 3, MOST_PINNERS = 8 };

static size_t column_end(size_t column)
{
    return LABEL_END + VALUE_WIDTH + column * (VALUE_WIDTH + SHARE_WIDTH + 1);
}

/* RESIDENT_PARTS stands for their sum. */
static void print_row(struct layout *layout, const struct resident *const *columns, size_t count,
                      enum resident_part part)
{
    struct screen *screen = &layout->screen;
    bool is_total = part == RESIDENT_PARTS;
    screen_pad(screen, LAYOUT_MARGIN);
    screen_put(screen, is_total ? STYLE_STRONG : STYLE_PLAIN,
               is_total ? "resident" : resident_part_titles[part]);
    if (part == RESIDENT_ALLOCATOR && columns[count - 1]->has_unbooked)
        screen_put(screen, STYLE_PLAIN, " *");
    for (size_t i = 0; i < count; i++) {
        uint64_t total = resident_total(columns[i]);
        uint64_t bytes = is_total ? total : columns[i]->parts[part];
        screen_put_right(screen, STYLE_STRONG, units_size(bytes).text, column_end(i));
        if (!is_total)
            screen_put_right(screen, STYLE_PLAIN, units_share(bytes, total).text,
                             column_end(i) + SHARE_WIDTH);
    }
    screen_end_line(screen);
}

/* The rest of the allocator's part is headers, padding and its own tables. */
static void print_kept_row(struct layout *layout, const struct resident *const *columns,
                           size_t count, bool is_pinned)
{
    struct screen *screen = &layout->screen;
    screen_pad(screen, LAYOUT_MARGIN + 2);
    screen_put(screen, STYLE_PLAIN, is_pinned ? "pinned by live blocks" : "could be given back");
    for (size_t i = 0; i < count; i++) {
        const struct page_census *census = waste_census_at(layout->profile, columns[i]);
        uint64_t bytes = !census ? 0 : is_pinned ? census->pinned : census->releasable;
        screen_put_right(screen, STYLE_PLAIN, census ? units_size(bytes).text : "-", column_end(i));
    }
    screen_end_line(screen);
}

static void print_moments(struct layout *layout, struct resident_pair pair)
{
    struct screen *screen = &layout->screen;
    const struct resident *columns[] = {pair.peak, pair.end};
    const char *titles[] = {"at the peak", pair.end->at_exit ? "at exit" : "last seen"};
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        screen_put_right(screen, STYLE_STRONG, titles[i], column_end(i));
    screen_end_line(screen);
    screen_pad(screen, LAYOUT_MARGIN);
    screen_put(screen, STYLE_FAINT, "measured at");
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        screen_put_right(screen, STYLE_FAINT, units_duration(columns[i]->elapsed_ns).text,
                         column_end(i));
    screen_end_line(screen);
}

static void print_table(struct layout *layout, struct resident_pair pair)
{
    const struct resident *columns[] = {pair.peak, pair.end};
    size_t count = profile_is_inspection(layout->profile) ? 1 : G_N_ELEMENTS(columns);
    if (count > 1)
        print_moments(layout, pair);
    bool has_census =
        waste_census_at(layout->profile, pair.peak) || waste_census_at(layout->profile, pair.end);
    for (int part = 0; part <= RESIDENT_PARTS; part++) {
        print_row(layout, columns, count, part);
        if (part == RESIDENT_ALLOCATOR && has_census) {
            print_kept_row(layout, columns, count, false);
            print_kept_row(layout, columns, count, true);
        }
    }
}

static void print_remarks(struct layout *layout, struct resident_pair pair)
{
    const char *remedy = resident_advice(layout->profile, pair);
    if (remedy || findings_get(&layout->findings, FINDING_RESIDENT))
        screen_end_line(&layout->screen);
    layout_print_findings(layout, FINDING_RESIDENT);
    if (remedy)
        layout_print_line(layout, STYLE_WARNING, remedy);
}

static void print_advice(struct layout *layout, const struct ranking *ranking, size_t index)
{
    if (!index && ranking->entries[0].value >= NOTABLY_PINNED)
        screen_line(&layout->screen, layout_row_indent(layout, METRIC_PINNED), STYLE_WARNING,
                    "Allocate these together, or from a pool of their own.");
}

static void print_pinners(struct layout *layout, struct resident_pair pair)
{
    const struct report_options *options = layout->options;
    uint64_t least = MAX(NOTABLY_PINNED, resident_total(pair.peak) / NOTABLE_DIVISOR);
    if (!selection_knows(layout->selection, NEEDS_PINNING) ||
        layout->totals[SPACE_HEAP].all.pinned < least)
        return;
    section_print(layout, &(struct section){
                              SPACE_HEAP, METRIC_PINNED, options->by_chosen ? options->by : BY_LINE,
                              options->top ?: FEWEST_PINNERS, options->top ?: MOST_PINNERS,
                              .chains = 1, .print_under_entry = print_advice});
}

static void print_stretch(struct layout *layout)
{
    const struct profile *profile = layout->profile;
    const struct tick *highest =
        selection_tick(layout->selection, selection_ticks(layout->selection)->len - 1);
    for (uint32_t i = 1; i < selection_ticks(layout->selection)->len; i++)
        if (selection_tick(layout->selection, i)->resident > highest->resident)
            highest = selection_tick(layout->selection, i);
    g_autofree char *line = g_strdup_printf(
        "The highest tick of this stretch, at %s, saw %s resident and a live heap of %s%s.",
        units_duration(highest->elapsed_ns).text, units_size(highest->resident).text,
        units_size(highest->heap).text, profile->processes->len > 2 ? ", in all processes" : "");
    if (highest->resident)
        layout_print_line(layout, STYLE_PLAIN, line);
    layout_print_line(
        layout, STYLE_PLAIN,
        "The parts are kept only for each process's peak and end, which lie outside it.");
}

void resident_table_print(struct layout *layout)
{
    struct resident_pair pair = resident_of_largest(layout->selection);
    g_autoptr(GString) title = g_string_new("Resident memory");
    if (pair.peak && layout->totals[SPACE_HEAP].image_count > 1) {
        g_autofree char *process = process_label(layout->profile, pair.peak->process);
        g_string_append_printf(title, " of %s, the largest process", process);
    }
    layout_title(layout, title->str);
    if (pair.peak) {
        print_table(layout, pair);
        print_remarks(layout, pair);
        print_pinners(layout, pair);
    } else if (layout->selection->window.to_ns) {
        print_stretch(layout);
    } else if (profile_is_inspection(layout->profile)) {
        layout_print_line(layout, STYLE_PLAIN,
                          "Not measured: that takes a process that still runs.");
    } else {
        layout_print_line(layout, STYLE_PLAIN,
                          "Not measured: the process was too brief or may not be inspected, or "
                          "heapledger run was not watching it.");
    }
}

#include "report/text/resident_table.h"

#include "profile/resident.h"
#include "report/json/values.h"

enum {
    LABEL_END = 25,
    VALUE_WIDTH = 12,
    SHARE_WIDTH = 5,
    NOTABLE_BYTES = 1 << 20,
    NOTABLE_DIVISOR = 20,
    SMALLEST_SHARE_WORTH_A_HINT = 32 << 20,
};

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

static void print_table(struct layout *layout, struct resident_pair pair)
{
    struct screen *screen = &layout->screen;
    const struct resident *columns[] = {pair.peak, pair.end};
    const char *titles[] = {"at the peak", pair.end->at_exit ? "at exit" : "last seen"};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        screen_put_right(screen, STYLE_STRONG, titles[i], column_end(i));
    screen_end_line(screen);
    screen_pad(screen, LAYOUT_MARGIN);
    screen_put(screen, STYLE_FAINT, "measured at");
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        screen_put_right(screen, STYLE_FAINT, units_duration(columns[i]->elapsed_ns).text,
                         column_end(i));
    screen_end_line(screen);
    for (int part = 0; part <= RESIDENT_PARTS; part++)
        print_row(layout, columns, G_N_ELEMENTS(columns), part);
}

static bool is_notably_more(uint64_t more, uint64_t less)
{
    return more > less && more - less >= MAX(NOTABLE_BYTES, more / NOTABLE_DIVISOR);
}

/* After a kill, a tick may have seen more than the last measurement did. */
static uint64_t highest_known(const struct profile *profile, struct resident_pair pair)
{
    uint64_t highest = profile->window.to_ns ? 0 : pair.end->high_water;
    for (uint32_t i = 1; i < profile->ticks->len && profile->processes->len == 2; i++)
        highest = MAX(highest, profile_tick(profile, i)->resident);
    return MAX(highest, resident_total(pair.peak));
}

static const char *remedy_of(const struct profile *profile, struct resident_pair pair)
{
    const char *remedy = resident_remedy(profile, pair.end);
    return remedy ? remedy : resident_remedy(profile, pair.peak);
}

static void print_remarks(struct layout *layout, struct resident_pair pair)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    const struct process *process = profile_process(layout->profile, pair.end->process);
    uint64_t highest = highest_known(layout->profile, pair);
    if (is_notably_more(highest, resident_total(pair.peak)))
        g_ptr_array_add(lines, g_strdup_printf("Between measurements it reached %s or more.",
                                               units_size(highest).text));
    uint64_t heap_peak = layout->totals[SPACE_HEAP].by_process[pair.peak->process.index].peak;
    if (pair.peak->live < heap_peak / 2 && is_notably_more(heap_peak, pair.peak->live))
        g_ptr_array_add(lines, g_strdup_printf("That is the peak of resident memory. The live heap "
                                               "had its own, of %s, at another moment.",
                                               units_size(heap_peak).text));
    if (!pair.end->at_exit && process->end_ns > pair.end->elapsed_ns &&
        !layout->profile->window.to_ns)
        g_ptr_array_add(
            lines, g_strdup_printf("The last measurement was %s before the process ended.",
                                   units_duration(process->end_ns - pair.end->elapsed_ns).text));
    if (is_notably_more(pair.peak->live, pair.peak->parts[RESIDENT_HEAP]))
        g_ptr_array_add(
            lines,
            g_strdup_printf("At the peak, another %s of live heap was not resident: never "
                            "touched, or swapped out.",
                            units_size(pair.peak->live - pair.peak->parts[RESIDENT_HEAP]).text));
    if (pair.end->has_unbooked)
        g_ptr_array_add(lines, g_strdup("* With live blocks that were inherited by fork, or were "
                                        "allocated while nothing was recorded."));
    const char *remedy = remedy_of(layout->profile, pair);
    if (lines->len > 0 || remedy)
        screen_end_line(&layout->screen);
    for (uint32_t i = 0; i < lines->len; i++)
        layout_print_line(layout, STYLE_PLAIN, lines->pdata[i]);
    if (remedy)
        layout_print_line(layout, STYLE_WARNING, remedy);
}

static void print_stretch(struct layout *layout)
{
    const struct profile *profile = layout->profile;
    const struct tick *highest = profile_tick(profile, profile->ticks->len - 1);
    for (uint32_t i = 1; i < profile->ticks->len; i++)
        if (profile_tick(profile, i)->resident > highest->resident)
            highest = profile_tick(profile, i);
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
    struct resident_pair pair = resident_of_largest(&layout->options->selection);
    g_autoptr(GString) title = g_string_new("Resident memory");
    if (pair.peak && layout->totals[SPACE_HEAP].image_count > 1) {
        g_autofree char *process = layout_process(layout, pair.peak->process);
        g_string_append_printf(title, " of %s, the largest process", process);
    }
    layout_title(layout, title->str);
    screen_end_line(&layout->screen);
    if (pair.peak) {
        print_table(layout, pair);
        print_remarks(layout, pair);
    } else if (layout->profile->window.to_ns) {
        print_stretch(layout);
    } else {
        layout_print_line(layout, STYLE_PLAIN,
                          "Not measured: the process was too brief or may not be inspected, or "
                          "heapledger run was not watching it.");
    }
}

void resident_table_print_hint(struct layout *layout)
{
    struct resident_pair pair = resident_of_largest(&layout->options->selection);
    if (!pair.peak || !resident_remedy(layout->profile, pair.peak) ||
        pair.peak->parts[RESIDENT_ALLOCATOR] < SMALLEST_SHARE_WORTH_A_HINT ||
        resident_total(pair.peak) / 2 <
            layout->totals[SPACE_HEAP].by_process[pair.peak->process.index].peak)
        return;
    g_autofree char *hint = g_strdup_printf(
        "Of %s resident, the allocator kept %s beyond the live heap: see report --rss",
        units_size(resident_total(pair.peak)).text,
        units_size(pair.peak->parts[RESIDENT_ALLOCATOR]).text);
    layout_print_line(layout, STYLE_WARNING, hint);
}

void resident_table_print_reserve(struct layout *layout)
{
    const struct totals *mapped = &layout->totals[SPACE_MAPPED];
    g_autofree struct resident_pair *pairs = resident_by_process(layout->profile);
    struct resident_pair pair = pairs[mapped->largest.index];
    if (!pair.peak || layout->options->selection.stacks ||
        highest_known(layout->profile, pair) > mapped->all.peak / 2)
        return;
    uint64_t seen = MAX(pair.peak->parts[RESIDENT_MAPPINGS], pair.end->parts[RESIDENT_MAPPINGS]);
    /* If the mappings were gone when it was measured, only the total says anything about them. */
    bool gone =
        pair.peak->at_exit && mapped->by_process[mapped->largest.index].live < mapped->all.peak / 2;
    g_autofree char *remark =
        g_strdup_printf("Most of that is only address space: %s %s was seen resident",
                        units_size(gone ? highest_known(layout->profile, pair) : seen).text,
                        gone ? "of the whole process" : "of it");
    layout_print_line(layout, STYLE_PLAIN, remark);
}

static json_t *measurement_json(const struct resident *resident)
{
    json_t *parts = json_object();
    for (int part = 0; part < RESIDENT_PARTS; part++)
        json_object_set_new(parts, resident_part_names[part], json_count(resident->parts[part]));
    return json_pack("{so sb so so sb so}", "elapsed_ns", json_count(resident->elapsed_ns),
                     "at_exit", resident->at_exit, "total", json_count(resident_total(resident)),
                     "live", json_count(resident->live), "has_unrecorded_blocks",
                     resident->has_unbooked, "parts", parts);
}

json_t *resident_table_json(const struct selection *selection)
{
    struct resident_pair pair = resident_of_largest(selection);
    if (!pair.peak)
        return json_null();
    return json_pack("{so so so so so}", "process", json_count(pair.peak->process.index),
                     "high_water", json_count(highest_known(selection->profile, pair)), "peak",
                     measurement_json(pair.peak), "end", measurement_json(pair.end), "remedy",
                     json_text(remedy_of(selection->profile, pair)));
}

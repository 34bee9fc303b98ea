#include "report/text/shapes.h"

#include <inttypes.h>

struct histograms *shapes_of_entries(const struct layout *layout, const struct ranking *ranking,
                                     size_t count)
{
    /* They are of all that was allocated, which says little of the blocks live at one moment. */
    bool helps = ranking->metric == METRIC_ALLOCATED || !metric_is_bytes(ranking->metric);
    return helps && selection_knows(layout->selection, NEEDS_HISTOGRAMS)
               ? histograms_of_groups(layout->profile, ranking->site_ranks, count)
               : NULL;
}

static void add_range(GString *text, uint64_t least, uint64_t most)
{
    struct figure from = units_size(least), to = units_size(most);
    g_string_append(text, from.text);
    if (!g_str_equal(from.text, to.text))
        g_string_append_printf(text, " to %s", to.text);
}

static void add_sizes(GString *text, const struct histogram *sizes, const struct account *account)
{
    /* The mean is exact, and tells when the sample has missed blocks that matter. */
    uint64_t mean = account->allocated / account->allocations, slack = mean / 8;
    if (mean + slack < sizes->least || mean - slack > sizes->most) {
        g_string_append_printf(text, "%s on average", units_size(mean).text);
        return;
    }
    add_range(text, sizes->least, sizes->most);
    const struct bar *usual = histogram_usual(sizes);
    if (usual && sizes->most / 4 >= sizes->least && sizes->count > 1 &&
        usual->blocks >= sizes->blocks - sizes->blocks / 3) {
        g_string_append(text, ", mostly ");
        add_range(text, usual->least, usual->most);
    }
}

/* A sample is good for one digit. */
static void add_time(GString *text, uint64_t time_ns)
{
    static const char *const units[] = {"ns", "µs", "ms"};
    uint64_t digit = 1;
    while (time_ns / digit >= 10)
        digit *= 10;
    uint64_t value = time_ns / digit * digit + (time_ns % digit > digit / 2 ? digit : 0);
    for (size_t unit = 0; unit < G_N_ELEMENTS(units); unit++, value /= 1000) {
        if (value < 1000) {
            g_string_append_printf(text, "%" PRIu64 " %s", value, units[unit]);
            return;
        }
    }
    g_string_append(text, units_duration(time_ns).text);
}

static void add_lifetime(GString *text, const struct histogram *lifetimes,
                         const struct account *account)
{
    /* Blocks that are still live count as the oldest. */
    uint64_t middle = (account->allocations - 1) / 2;
    if (middle >= lifetimes->blocks)
        return;
    g_string_append(text, account->allocations == 1 ? ", gone in " : ", half gone in ");
    add_time(text, histogram_value_at(lifetimes, middle));
}

char *shapes_describe(const struct histograms *shapes, const struct account *account, bool counted)
{
    if (!shapes->of[HISTOGRAM_SIZE].count || !account->allocations)
        return NULL;
    GString *text = g_string_new(counted ? units_count_of(account->allocations, "block").text
                                 : account->allocations == 1 ? "a block"
                                                             : "blocks");
    g_string_append(text, " of ");
    add_sizes(text, &shapes->of[HISTOGRAM_SIZE], account);
    add_lifetime(text, &shapes->of[HISTOGRAM_LIFETIME], account);
    return g_string_free(text, FALSE);
}

static const char *advice_on(uint64_t resizes, const struct histogram *finals)
{
    /* Growing by an eighth, as Python's lists do, takes six steps to double. */
    enum { STEPS_TO_DOUBLE = 8, WORTH_RESERVING = 4 };
    bool creeps = resizes > (uint64_t)STEPS_TO_DOUBLE * histogram_class(finals->median);
    bool is_foreseeable = finals->most / 2 <= finals->least;
    if (creeps)
        return is_foreseeable ? ": reserve that, or double" : ": double the size each time";
    return is_foreseeable && resizes >= WORTH_RESERVING ? ": reserve that" : "";
}

static void print_resizes(struct layout *layout, size_t indent, const struct histograms *shapes)
{
    const struct histogram *resizes = &shapes->of[HISTOGRAM_RESIZES];
    const struct histogram *finals = &shapes->of[HISTOGRAM_FINAL_SIZE];
    if (resizes->most < 2 || !finals->count)
        return;
    bool is_usual = shapes->resizing_calls >= shapes->of[HISTOGRAM_SIZE].blocks / 2;
    g_autoptr(GString) text = g_string_new(is_usual ? "resized " : "some resized ");
    if (resizes->least != resizes->most)
        g_string_append_printf(text, "%s to ", units_count(resizes->least).text);
    g_string_append_printf(text, "%s times each, %s ", units_count(resizes->most).text,
                           finals->least == finals->most ? "to" : "ending at");
    add_range(text, finals->least, finals->most);
    /* Blocks that shrink, or stay about as they are, gain nothing from either remedy. */
    bool grows = finals->median >= shapes->of[HISTOGRAM_SIZE].least * 2 &&
                 finals->most >= shapes->of[HISTOGRAM_SIZE].median;
    screen_line(&layout->screen, indent, STYLE_PLAIN, "%s%s", text->str,
                grows ? advice_on(resizes->median, finals) : "");
}

void shapes_print(struct layout *layout, enum metric metric, const struct histograms *shapes,
                  const struct account *account)
{
    size_t indent = layout_row_indent(layout, metric);
    g_autofree char *text =
        metric == METRIC_ALLOCATED ? NULL : shapes_describe(shapes, account, false);
    if (text)
        screen_line(&layout->screen, indent, STYLE_FAINT, "%s", text);
    print_resizes(layout, indent, shapes);
}

void shapes_print_caveat(struct layout *layout, const struct histograms *shapes, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= shapes[i].of[HISTOGRAM_SIZE].count || shapes[i].of[HISTOGRAM_RESIZES].most > 1;
    if (any)
        layout_print_line(layout, STYLE_FAINT, "Sizes, lifetimes and resizes are from a sample.");
}

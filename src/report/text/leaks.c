#include "report/text/leaks.h"

#include "base/cleanup.h"
#include "report/text/headline.h"
#include "report/text/holders.h"
#include "report/text/section.h"
#include "report/text/types.h"

enum { LEAK_ENTRIES = 20, FEWEST_REACHABLE = 4, MOST_REACHABLE = 10, CHAINS = 2 };

/* By site id, for g_free(). */
static struct amount *new_amounts(const struct layout *layout)
{
    return g_new0(struct amount, layout->profile->sites->len);
}

static struct section list_of(const struct layout *layout, enum metric metric, size_t fewest,
                              size_t most)
{
    const struct report_options *options = layout->options;
    size_t top = options->top;
    enum grouping by = options->by_chosen ? options->by : options->full ? BY_STACK : BY_LINE;
    return (struct section){SPACE_HEAP,         metric,           by,
                            top ? top : fewest, top ? top : most, .chains = CHAINS};
}

static void print_loop_and_indirect(struct layout *layout, const struct ranking *ranking,
                                    size_t index)
{
    type_text_print_loop(layout, ranking, index);
    struct amount sum = {0};
    const struct leak *largest = NULL;
    for (uint32_t i = 1; i < layout->profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(layout->profile, i);
        if (leak->suppression || ranking->site_ranks[leak->through.index] != index + 1)
            continue;
        amount_add(&sum, leak->amount);
        largest = largest && largest->amount.bytes >= leak->amount.bytes ? largest : leak;
    }
    if (!largest)
        return;
    g_autofree char *place = holder_text_site(layout, largest->site);
    screen_line(&layout->screen, layout_row_indent(layout, ranking->metric), STYLE_PLAIN,
                "and through these, %s, %s %s", amount_text(sum).text,
                largest->amount.blocks == sum.blocks ? "from" : "the largest part from", place);
}

void leak_text_print_leaks(struct layout *layout, size_t fewest, size_t most)
{
    struct leak_totals totals = layout->findings.leaks;
    if (!totals.direct.blocks)
        return;
    g_autofree struct amount *direct = new_amounts(layout);
    for (uint32_t i = 1; i < layout->profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(layout->profile, i);
        if (!leak->through.index && !leak->suppression)
            amount_add(&direct[leak->site.index], leak->amount);
    }
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Leaked: %s", amount_text(totals.direct).text);
    if (totals.indirect.blocks)
        g_string_append_printf(title, ", and %s more that only %s to",
                               units_size(totals.indirect.bytes).text,
                               totals.direct.blocks == 1 ? "it points" : "they point");
    struct section section = list_of(layout, METRIC_LEAKED, fewest, most);
    section.title = title->str;
    section.amounts = direct;
    section.print_under_entry = print_loop_and_indirect;
    section_print(layout, &section);
}

static void print_suppressions(struct layout *layout)
{
    g_autoptr(GArray) uses = leaks_by_suppression(layout->selection);
    if (!uses->len)
        return;
    layout_title(layout, "Suppressed");
    for (guint i = 0; i < uses->len; i++) {
        const struct leak *use = &g_array_index(uses, struct leak, i);
        layout_start_row(layout, METRIC_LEAKED, use->amount.bytes, 0);
        screen_prose(&layout->screen, STYLE_PLAIN, "%s by leak:%s",
                     units_count_of(use->amount.blocks, "block").text, use->suppression);
        screen_end_line(&layout->screen);
    }
}

static void print_reasons(struct layout *layout, const struct ranking *ranking, size_t index)
{
    static const char *const reasons[] = {
        [POSSIBLY_INDIRECT] = "other possibly held blocks",
        [POSSIBLY_UNALIGNED] = "an unaligned pointer, as in a packed struct",
        [POSSIBLY_TAGGED] = "a pointer with a tag in its top bits",
        [POSSIBLY_UNSEEN] = "memory that could not be read, if at all"};
    struct amount sums[G_N_ELEMENTS(reasons)] = {0};
    for (uint32_t i = 1; i < layout->profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(layout->profile, i);
        if (ranking->site_ranks[hold->site.index] == index + 1)
            amount_add(&sums[hold->reason], hold->amount);
    }
    for (size_t reason = G_N_ELEMENTS(reasons); reason-- > 0;) {
        if (!sums[reason].blocks)
            continue;
        bool is_all = sums[reason].bytes == ranking->entries[index].value;
        screen_line(&layout->screen, layout_row_indent(layout, ranking->metric), STYLE_PLAIN,
                    "%s%sheld only by %s", is_all ? "" : units_size(sums[reason].bytes).text,
                    is_all ? "" : " ", reasons[reason]);
    }
}

/* Moves the entries that grow from one list to the other. Returns whether there are any. */
static bool split_off_growing(struct layout *layout, struct amount *steady, struct amount *growing)
{
    g_autofree uint64_t *values = ranking_bytes_of(layout->profile, steady);
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, &layout->paths,
                 &(struct ranking_query){*layout->selection, METRIC_LIVE, values,
                                         list_of(layout, METRIC_LIVE, 0, 0).by, .top = SIZE_MAX});
    g_autofree struct trend *trends = growth_trends(layout->selection, &ranking);
    bool any = false;
    for (uint32_t i = 1; i < layout->profile->sites->len; i++) {
        uint32_t rank = ranking.site_ranks[i];
        /* A site whose leaks grow is among the leaks already. */
        if (!rank || !growth_goes_on(&ranking.entries[rank - 1], &trends[rank - 1]) ||
            !trend_is_lasting(&trends[rank - 1]) ||
            ranking.entries[rank - 1].account.leaked >= ranking.entries[rank - 1].value)
            continue;
        growing[i] = steady[i];
        steady[i] = (struct amount){0};
        any = true;
    }
    return any;
}

static void print_growth_and_holders(struct layout *layout, const struct ranking *ranking,
                                     size_t index)
{
    g_autofree struct trend *trends = growth_trends(layout->selection, ranking);
    g_autofree char *pace = growth_pace(layout->profile, &trends[index]);
    screen_line(&layout->screen, layout_row_indent(layout, ranking->metric), STYLE_WARNING, "%s",
                pace);
    holder_text_print(layout, ranking, index);
}

static void print_part(struct layout *layout, const char *label, const struct amount *amounts,
                       bool is_steady,
                       void (*print_under_entry)(struct layout *, const struct ranking *, size_t))
{
    struct amount sum = {0};
    for (struct site_id id = {1}; id.index < layout->profile->sites->len; id.index++)
        if (selection_has_site(layout->selection, profile_site(layout->profile, id)))
            amount_add(&sum, amounts[id.index]);
    g_autofree char *title = g_strconcat(label, ": ", amount_text(sum).text, NULL);
    struct section section = list_of(layout, METRIC_LIVE, FEWEST_REACHABLE, MOST_REACHABLE);
    section.chains = 1;
    section.title = title;
    section.is_steady = is_steady;
    section.amounts = amounts;
    section.print_under_entry = print_under_entry;
    if (sum.bytes)
        section_print(layout, &section);
}

static void print_possibly_held(struct layout *layout)
{
    g_autofree struct amount *held = new_amounts(layout);
    for (uint32_t i = 1; i < layout->profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(layout->profile, i);
        amount_add(&held[hold->site.index], hold->amount);
    }
    print_part(layout, "Possibly held", held, false, print_reasons);
}

static void print_reachable(struct layout *layout)
{
    g_autofree struct unleaked *unleaked = leaks_find_unleaked(layout->profile);
    g_autofree struct amount *steady = new_amounts(layout);
    g_autofree struct amount *growing = new_amounts(layout);
    g_autofree struct amount *newer = new_amounts(layout);
    for (uint32_t i = 1; i < layout->profile->sites->len; i++)
        steady[i] = unleaked[i].all;
    bool grows = split_off_growing(layout, steady, growing);
    /* Only now, since growth is judged by all that a site has. */
    for (uint32_t i = 1; i < layout->profile->sites->len; i++) {
        newer[i] = unleaked[i].newer;
        amount_take(&steady[i], newer[i]);
        amount_take(&growing[i], newer[i]);
    }
    print_part(layout, "Still reachable, and growing", growing, false, print_growth_and_holders);
    print_part(layout, grows ? "Still reachable, and steady" : "Still reachable", steady, grows,
               holder_text_print);
    print_part(layout, "Allocated since the scan, and not judged", newer, false, NULL);
}

void report_leaks(const struct report_options *options, FILE *out)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, options, out);
    headline_print(&layout, "");
    layout_print_findings(&layout, FINDING_REPLACED);
    if (options->by == BY_TYPE) {
        type_text_print(&layout, SCANNED_LEAKED, false);
        type_text_print(&layout, SCANNED_UNLEAKED, false);
    } else {
        leak_text_print_leaks(&layout, LEAK_ENTRIES, LEAK_ENTRIES);
        print_possibly_held(&layout);
        print_reachable(&layout);
    }
    holder_text_print_roots(&layout, layout.findings.leaks.stale
                                         ? "Roots that retained most when scanned"
                                         : "Roots that retain most");
    print_suppressions(&layout);
    layout_print_hints(&layout);
}

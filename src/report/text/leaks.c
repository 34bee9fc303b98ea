#include "report/text/leaks.h"

#include "analysis/growth/growth.h"
#include "base/cleanup.h"
#include "report/text/growth_list.h"
#include "report/text/headline.h"
#include "report/text/holders.h"
#include "report/text/section.h"

enum { LEAK_ENTRIES = 20, FEWEST_REACHABLE = 4, MOST_REACHABLE = 10, CHAINS = 2 };

/* A profile that shares all but its sites, so that their figures can be changed for a ranking. */
static struct profile view_of(const struct profile *profile)
{
    struct profile view = *profile;
    view.sites = g_array_copy(profile->sites);
    return view;
}

static void view_deinit(struct profile *view)
{
    g_array_unref(view->sites);
}

static struct section list_of(const struct layout *layout, enum metric metric, size_t fewest,
                              size_t most)
{
    size_t top = layout->options->top;
    return (struct section){
        SPACE_HEAP,         metric,           layout->options->full ? BY_STACK : BY_LINE,
        top ? top : fewest, top ? top : most, .chains = CHAINS};
}

static void print_indirect(struct layout *layout, const struct ranking *ranking, size_t index)
{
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
    screen_indent(&layout->screen, layout_row_indent(layout, ranking->metric));
    screen_prose(&layout->screen, STYLE_PLAIN, "and through these, %s, %s %s",
                 amount_text(sum).text,
                 largest->amount.blocks == sum.blocks ? "from" : "the largest part from", place);
    screen_end_line(&layout->screen);
}

void leak_text_print_leaks(struct layout *layout, size_t fewest, size_t most)
{
    struct leak_totals totals = layout->findings.leaks;
    if (!totals.direct.blocks)
        return;
    CLEANUP(view_deinit) struct profile view = view_of(layout->profile);
    for (uint32_t i = 1; i < view.leaks->len; i++) {
        const struct leak *leak = profile_leak(&view, i);
        if (leak->through.index && !leak->suppression) {
            profile_site(&view, leak->site)->account.leaked -= leak->amount.bytes;
            profile_site(&view, leak->site)->account.leaked_blocks -= leak->amount.blocks;
        }
    }
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Leaked: %s", amount_text(totals.direct).text);
    if (totals.indirect.blocks)
        g_string_append_printf(title, ", and %s more that only %s to",
                               units_size(totals.indirect.bytes).text,
                               totals.direct.blocks == 1 ? "it points" : "they point");
    struct section section = list_of(layout, METRIC_LEAKED, fewest, most);
    section_print_view(layout, &section, &(struct section_view){&view, title->str, print_indirect});
}

static void print_suppressions(struct layout *layout)
{
    g_autoptr(GArray) uses = leaks_by_suppression(&layout->options->selection);
    if (!uses->len)
        return;
    layout_title(layout, "Suppressed");
    screen_end_line(&layout->screen);
    for (guint i = 0; i < uses->len; i++) {
        const struct leak *use = &g_array_index(uses, struct leak, i);
        layout_start_row(layout, METRIC_LEAKED, use->amount.bytes, 0);
        screen_prose(&layout->screen, STYLE_PLAIN, "%s by leak:%s",
                     units_count_of(use->amount.blocks, "block").text, use->suppression);
        screen_end_line(&layout->screen);
    }
}

static void set_live(struct profile *view, struct site_id id, struct amount amount)
{
    profile_site(view, id)->account.live = amount.bytes;
    profile_site(view, id)->account.live_blocks = amount.blocks;
}

static void print_reasons(struct layout *layout, const struct ranking *ranking, size_t index)
{
    static const char *const reasons[] = {
        [POSSIBLY_INDIRECT] = "other possibly held blocks",
        [POSSIBLY_UNALIGNED] = "an unaligned pointer, as in a packed struct",
        [POSSIBLY_TAGGED] = "a pointer with a tag in its top bits"};
    struct amount sums[G_N_ELEMENTS(reasons)] = {0};
    for (uint32_t i = 1; i < layout->profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(layout->profile, i);
        if (ranking->site_ranks[hold->site.index] == index + 1)
            amount_add(&sums[hold->reason], hold->amount);
    }
    for (size_t reason = G_N_ELEMENTS(reasons); reason-- > 0;) {
        if (!sums[reason].blocks)
            continue;
        bool is_all = sums[reason].blocks == ranking->entries[index].account.live_blocks;
        screen_indent(&layout->screen, layout_row_indent(layout, ranking->metric));
        screen_prose(&layout->screen, STYLE_PLAIN, "%s%sheld only by %s",
                     is_all ? "" : units_size(sums[reason].bytes).text, is_all ? "" : " ",
                     reasons[reason]);
        screen_end_line(&layout->screen);
    }
}

static void leave_out_newer(struct profile *view, const struct unleaked *unleaked)
{
    for (struct site_id id = {1}; id.index < view->sites->len; id.index++) {
        const struct account *account = &profile_site(view, id)->account;
        struct amount live = {account->live, account->live_blocks};
        amount_take(&live, unleaked[id.index].newer);
        set_live(view, id, live);
    }
}

/* Moves the entries that grow from one view to the other, which starts as its copy. Returns
 * whether there are any. */
static bool split_off_growing(struct layout *layout, struct profile *steady,
                              struct profile *growing)
{
    struct ranking_query query = {.selection = layout->options->selection,
                                  .metric = METRIC_LIVE,
                                  .by = list_of(layout, METRIC_LIVE, 0, 0).by,
                                  .top = SIZE_MAX};
    query.selection.profile = layout->paths.profile = steady;
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, &layout->paths, &query);
    layout->paths.profile = layout->profile;
    g_autofree struct trend *trends = growth_trends(layout->profile, &ranking);
    bool any = false;
    for (struct site_id id = {1}; id.index < steady->sites->len; id.index++) {
        uint32_t rank = ranking.site_ranks[id.index];
        /* A site whose leaks grow is among the leaks already. */
        bool moves = rank && growth_goes_on(&ranking.entries[rank - 1], &trends[rank - 1]) &&
                     trend_is_lasting(&trends[rank - 1]) &&
                     ranking.entries[rank - 1].account.leaked < ranking.entries[rank - 1].value;
        profile_site(moves ? steady : growing, id)->account = (struct account){0};
        any |= moves;
    }
    return any;
}

static void print_growth_and_holders(struct layout *layout, const struct ranking *ranking,
                                     size_t index)
{
    g_autofree struct trend *trends = growth_trends(layout->profile, ranking);
    g_autofree char *pace = growth_list_pace(layout->profile, &trends[index]);
    screen_indent(&layout->screen, layout_row_indent(layout, ranking->metric));
    screen_prose(&layout->screen, STYLE_WARNING, "%s", pace);
    screen_end_line(&layout->screen);
    holder_text_print(layout, ranking, index);
}

static void print_reachable_part(struct layout *layout, const char *label, struct section_view view)
{
    struct selection selection = layout->options->selection;
    selection.profile = view.profile;
    struct totals totals[SPACE_COUNT];
    totals_init(totals, &selection);
    const struct account *all = &totals[SPACE_HEAP].all;
    struct figure amount = amount_text((struct amount){all->live, all->live_blocks});
    g_autofree char *title = g_strconcat(label, ": ", amount.text, NULL);
    view.title = title;
    struct section section = list_of(layout, METRIC_LIVE, FEWEST_REACHABLE, MOST_REACHABLE);
    section.chains = 1;
    if (all->live)
        section_print_view(layout, &section, &view);
    totals_deinit(totals);
}

static void print_possibly_held(struct layout *layout)
{
    if (layout->profile->possible_holds->len == 1)
        return;
    CLEANUP(view_deinit) struct profile view = view_of(layout->profile);
    for (struct site_id id = {1}; id.index < view.sites->len; id.index++)
        set_live(&view, id, (struct amount){0});
    for (uint32_t i = 1; i < view.possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(&view, i);
        profile_site(&view, hold->site)->account.live += hold->amount.bytes;
        profile_site(&view, hold->site)->account.live_blocks += hold->amount.blocks;
    }
    print_reachable_part(layout, "Possibly held",
                         (struct section_view){&view, NULL, print_reasons});
}

static void print_reachable(struct layout *layout)
{
    g_autofree struct unleaked *unleaked = leaks_find_unleaked(layout->profile);
    CLEANUP(view_deinit) struct profile steady = view_of(layout->profile);
    CLEANUP(view_deinit) struct profile newer = view_of(layout->profile);
    for (struct site_id id = {1}; id.index < layout->profile->sites->len; id.index++) {
        set_live(&steady, id, unleaked[id.index].all);
        set_live(&newer, id, unleaked[id.index].newer);
    }
    CLEANUP(view_deinit) struct profile growing = view_of(&steady);
    bool grows = split_off_growing(layout, &steady, &growing);
    /* Only now, since growth is judged by all that a site has. */
    leave_out_newer(&steady, unleaked);
    leave_out_newer(&growing, unleaked);
    print_reachable_part(layout, "Still reachable, and growing",
                         (struct section_view){&growing, NULL, print_growth_and_holders});
    print_reachable_part(layout, grows ? "Still reachable, and steady" : "Still reachable",
                         (struct section_view){&steady, NULL, holder_text_print});
    print_reachable_part(layout, "Allocated since the scan, and not judged",
                         (struct section_view){.profile = &newer});
}

void report_leaks(const struct report_options *options, FILE *out)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, options, out);
    headline_print(&layout, "");
    layout_print_findings(&layout, FINDING_REPLACED);
    leak_text_print_leaks(&layout, LEAK_ENTRIES, LEAK_ENTRIES);
    print_possibly_held(&layout);
    print_reachable(&layout);
    holder_text_print_roots(&layout, layout.findings.leaks.stale
                                         ? "Roots that retained most when scanned"
                                         : "Roots that retain most");
    print_suppressions(&layout);
    layout_print_hints(&layout);
}

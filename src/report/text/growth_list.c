#include "report/text/growth_list.h"

#include "report/text/chains.h"
#include "report/text/holders.h"
#include "report/text/section.h"

enum { LIST_CHAINS = 3 };

static const struct grower *grower_at(const GArray *growers, size_t index)
{
    return &g_array_index(growers, struct grower, index);
}

/* Of all the entry's sites, in the process or processes that it is about. */
static void print_holders(struct layout *layout, enum grouping by, const struct grower *grower)
{
    const struct profile *profile = layout->profile;
    if (!selection_knows(layout->selection, NEEDS_SCAN))
        return;
    const struct site *heaviest = profile_site(profile, grower->entry.heaviest);
    uint32_t key = ranking_key(&layout->paths, by, heaviest);
    g_autofree uint32_t *ranks = g_new0(uint32_t, profile->sites->len);
    struct entry entry = {0};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        ranks[id.index] = site->account.live && site->space == heaviest->space &&
                          (grower->summed || site->process.index == heaviest->process.index) &&
                          selection_has_site(layout->selection, site) &&
                          ranking_key(&layout->paths, by, site) == key;
        entry.value += ranks[id.index] ? site->account.live : 0;
    }
    /* Beside all that grew, so that the holders of a part say how much they hold. */
    entry.value = grower->trend.freed ? entry.value : MAX(entry.value, grower->trend.reached);
    holder_text_print(layout, &(struct ranking){.entries = &entry, .count = 1, .site_ranks = ranks},
                      0);
}

static void print_remark(struct layout *layout, const char *text)
{
    screen_line(&layout->screen, layout_row_indent(layout, METRIC_LIVE), STYLE_PLAIN, "%s", text);
}

static void print_grower(struct layout *layout, enum grouping by, const struct grower *grower,
                         size_t chains)
{
    g_autofree char *pace = growth_pace(layout->profile, &grower->trend);
    layout_start_change(layout, METRIC_LIVE, 0, grower->trend.gain);
    section_print_heading(layout, grower->is_rest ? BY_LINE : by, &grower->entry);
    screen_phrase(&layout->screen, 2, growth_outcome(&grower->trend) ? STYLE_FAINT : STYLE_WARNING,
                  pace);
    screen_end_line(&layout->screen);
    if (grower->strands)
        chains_print(layout, METRIC_LIVE, grower->strands, chains);
    if (grower->is_rest)
        print_remark(layout, "many small stacks, which grow only when taken together");
    if (grower->space != layout->selection->space)
        print_remark(layout, grower->space == SPACE_MAPPED ? "in mappings, not the heap"
                                                           : "in a pool, not the heap");
    g_autofree char *whose = growth_whose(&layout->findings, grower);
    if (whose && (by != BY_PROCESS || grower->is_rest))
        print_remark(layout, whose);
    if (grower->strands)
        print_holders(layout, by, grower);
}

static void print_more(struct layout *layout, size_t count, const char *remedy)
{
    if (count == 0)
        return;
    screen_line(&layout->screen, layout_row_indent(layout, METRIC_LIVE), STYLE_FAINT,
                "and %s more: %s", units_count(count).text, remedy);
}

void growth_list_print_notable(struct layout *layout, size_t most)
{
    findings_add_growth(&layout->findings, BY_LINE);
    size_t shown = 0;
    for (guint i = 0; i < layout->findings.list->len && shown < most; i++) {
        const struct finding *finding = layout->findings.list->pdata[i];
        if (finding->kind != FINDING_GROWTH)
            continue;
        if (shown++ == 0) {
            layout_title(layout, "Growing");
        }
        print_grower(layout, BY_LINE, finding->grower, 1);
    }
    if (shown > 0)
        print_more(layout, layout->findings.growth.growers->len - shown, "report --growth");
}

static void print_list(struct layout *layout, const char *title, const GArray *growers,
                       enum grouping by, size_t most)
{
    layout_title(layout, title);
    size_t shown = MIN(growers->len, most);
    for (size_t i = 0; i < shown; i++)
        print_grower(layout, by, grower_at(growers, i), LIST_CHAINS);
    print_more(layout, growers->len - shown, "--top all");
}

void growth_list_print(struct layout *layout, enum grouping by, size_t most)
{
    const struct growth *growth = &layout->findings.growth;
    findings_add_growth(&layout->findings, by);
    print_list(layout, "Growing", growth->growers, by, most);
    layout_print_findings(layout, FINDING_GROWTH_NOTE);
    if (growth->levelled->len)
        print_list(layout, "Levelled off", growth->levelled, by, most);
}

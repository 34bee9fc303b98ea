#include "report/text/section.h"

#include "analysis/entry_types.h"
#include "analysis/growth/growth.h"
#include "analysis/waste_moments.h"
#include "base/text.h"
#include "profile/estimate.h"
#include "profile/log_facts.h"
#include "report/text/chains.h"
#include "report/text/shapes.h"

#include <string.h>
#include <unistd.h>

enum field { FIELD_NAME, FIELD_SOURCE, FIELD_VIA, FIELD_DETAIL, FIELD_COUNT };
enum { GAP = 2, ENOUGH_PERCENT = 80, LONGEST_VIA = 44, ROWS_ALIGNED_TOGETHER = 50 };

struct row {
    char *fields[FIELD_COUNT];
    bool growing;
};

struct list {
    struct layout *layout;
    const struct section *section;
    struct ranking ranking;
    size_t shown;
    bool *growing;
    uint64_t *blocks;          /* By rank, from one. */
    struct waste *wastes;      /* Likewise, if the metric needs pages. */
    struct type_share *types;  /* By entry, if a scan knows any. */
    GPtrArray *strands;        /* By entry, if callers are shown. */
    struct histograms *shapes; /* By entry, if the list is about how blocks come and go. */
};

static bool is_by_code(enum grouping by)
{
    return by == BY_STACK || by == BY_LINE || by == BY_FUNCTION;
}

static void print_title(struct layout *layout, const struct section *section)
{
    static const char *const titles[SPACE_COUNT][METRIC_COUNT] = {
        {"At the peak", "Live at end", "Most bytes allocated", "Most allocations",
         "Most temporary allocations", "Leaked", "Freed memory that live blocks keep resident",
         "Allocated but never touched", "Most short-lived blocks, estimated from a sample"},
        {"Mapped by the program, at its peak", "Mapped at end", "Most bytes mapped",
         "Most mappings", "Most temporary mappings"},
        {"In pools, at their peak", "In pools at end", "Most bytes from pools",
         "Most blocks from pools", "Most temporary blocks from pools"}};
    const struct totals *totals = &layout->totals[section->space];
    g_autoptr(GString) title = g_string_new(titles[section->space][section->metric]);
    if (section->metric == METRIC_LIVE && profile_program_runs(layout->profile))
        g_string_assign(title, section->space == SPACE_MAPPED ? "Mapped now" : "Live now");
    if (section->metric == METRIC_LIVE && profile_is_inspection(layout->profile))
        g_string_assign(title, "Live");
    if (section->metric == METRIC_LIVE && layout->selection->window.to_ns)
        g_string_printf(title, "%s at %s", section->space == SPACE_MAPPED ? "Mapped" : "Live",
                        units_duration(layout->selection->window.to_ns).text);
    if (metric_needs_pages(section->metric) && !profile_is_inspection(layout->profile))
        g_string_append_printf(title, ", %s",
                               waste_moment_phrase(layout->selection, section->metric));
    if (section->metric == METRIC_PEAK && section->by != BY_PROCESS && totals->image_count > 1) {
        g_autofree char *largest = process_label(layout->profile, totals->largest);
        g_string_append_printf(title, " %s %s", section->space == SPACE_HEAP ? "of" : "in",
                               largest);
    }
    if (layout->options->by_chosen)
        g_string_append_printf(title, ", by %s", grouping_names[section->by]);
    layout_title(layout, section->title ?: title->str);
}

static char *entry_name(const struct layout *layout, enum grouping by, const struct entry *entry)
{
    const struct place *place = entry->place;
    const char *module = profile_module(layout->profile, place->module)->path;
    if (by == BY_PROCESS)
        return process_label(layout->profile,
                             selection_site(layout->selection, entry->heaviest)->process);
    if (place->name || place->file)
        return g_strdup(place->name ? place->name : place->file);
    if (!module)
        return g_strdup("[unknown]");
    return by == BY_MODULE ? g_strdup(module)
                           : g_strdup_printf("%s (no source files known)", text_basename(module));
}

/* An mtrace log does not say who called the runtime. */
static bool has_callers(const struct profile *profile)
{
    return !profile->log || profile->log->dialect != LOG_MTRACE;
}

static char *entry_via(const struct profile *profile, const struct entry *entry)
{
    if (!entry->heading.own && entry->heading.position.stack.index)
        return g_strdup(has_callers(profile) ? "for the runtime" : "");
    if (!entry->heading.via)
        return g_strdup("");
    g_autofree char *via = text_fit(entry->heading.via, LONGEST_VIA);
    return g_strconcat("via ", via, entry->other_vias ? " etc." : "", NULL);
}

static char *pinning_detail(const struct waste *waste)
{
    uint64_t blocks = MAX(waste->pinning_blocks, 1), page = (uint64_t)getpagesize();
    uint64_t size = waste->pinning_bytes / blocks, each = waste->pinned / blocks;
    GString *text = g_string_new(units_count_of(waste->pinning_blocks, "block").text);
    g_string_append_printf(text, " of %s%s", waste->pinning_bytes % blocks ? "about " : "",
                           units_size(size).text);
    if (blocks > 1 && each > page / 4 * 3 && each < page)
        g_string_append(text, ", about one to a page");
    else if (blocks > 1)
        g_string_append_printf(text, ", each keeps %s", units_size(each).text);
    return g_string_free(text, FALSE);
}

static char *entry_detail(const struct list *list, const struct entry *entry, bool growing)
{
    const struct account *account = &entry->account;
    bool heap = list->section->space != SPACE_MAPPED;
    enum metric metric = list->section->metric;
    char *shapes =
        metric == METRIC_ALLOCATED && list->shapes
            ? shapes_describe(&list->shapes[entry - list->ranking.entries], account, true)
            : NULL;
    if (metric == METRIC_ALLOCATED)
        return shapes
                   ?: g_strdup(units_count_of(account->allocations, heap ? "allocation" : "mapping")
                                   .text);
    if (metric == METRIC_PINNED)
        return pinning_detail(&list->wastes[entry - list->ranking.entries + 1]);
    if (metric == METRIC_UNTOUCHED)
        return g_strdup(
            units_count_of(list->wastes[entry - list->ranking.entries + 1].untouched_blocks,
                           "block")
                .text);
    if (metric == METRIC_TEMPORARY || metric == METRIC_SHORT_LIVED)
        return g_strdup_printf("of %s", units_count(account->allocations).text);
    if (metric == METRIC_ALLOCATIONS && !account->temporary)
        return g_strdup(units_size(account->allocated).text);
    if (metric == METRIC_ALLOCATIONS)
        return g_strdup_printf("%s, %s temporary", units_size(account->allocated).text,
                               units_share(account->temporary, account->allocations).text);
    uint64_t blocks = list->blocks[entry - list->ranking.entries + 1];
    if (metric == METRIC_LEAKED)
        return g_strdup(units_count_of(blocks, "block").text);
    if (!selection_knows(list->layout->selection, NEEDS_WHOLE_RUN))
        return g_strdup(growing ? "still growing" : "");
    return g_strconcat(units_count_of(blocks, heap ? "block" : "mapping").text,
                       growing ? ", still growing" : "", NULL);
}

/* Consumes `detail`. */
static char *with_error(const struct list *list, const struct entry *entry, char *detail)
{
    if (!list->layout->profile->sample_interval || list->section->space != SPACE_HEAP ||
        !metric_is_bytes(list->section->metric))
        return detail;
    g_autofree char *rest = detail;
    uint64_t error = estimate_error(list->layout->profile->sample_interval, entry->value);
    return g_strdup_printf("± %s, about %s", units_size(error).text, rest);
}

static struct row entry_row(const struct list *list, size_t index)
{
    const struct entry *entry = &list->ranking.entries[index];
    bool code = is_by_code(list->section->by);
    const struct profile *profile = list->layout->profile;
    bool replaced =
        list->section->by == BY_PROCESS &&
        profile_process(profile, selection_site(list->layout->selection, entry->heaviest)->process)
                ->ending == ENDING_REPLACED;
    return (struct row){
        {entry_name(list->layout, list->section->by, entry),
         code ? layout_source(list->layout, entry->place) : g_strdup(replaced ? "before exec" : ""),
         code ? entry_via(list->layout->profile, entry) : g_strdup(""),
         with_error(list, entry, entry_detail(list, entry, list->growing[index]))},
        list->growing[index] && list->section->metric <= METRIC_LIVE};
}

/* Gives the rows common columns if they then all fit, and otherwise leaves the widths at zero. */
static void align(const struct row *rows, size_t count, size_t room, size_t widths[FIELD_COUNT])
{
    size_t total = 0;
    for (int field = 0; field < FIELD_COUNT; field++) {
        for (size_t i = 0; i < count; i++)
            widths[field] = MAX(widths[field], text_width(rows[i].fields[field]));
        total += widths[field] ? widths[field] + GAP : 0;
    }
    if (total > room + GAP)
        memset(widths, 0, FIELD_COUNT * sizeof *widths);
}

static void print_fields(struct screen *screen, const struct row *row, const size_t *widths)
{
    static const enum style styles[] = {STYLE_NAME, STYLE_PLAIN, STYLE_FAINT, STYLE_FAINT};
    size_t column = screen->column;
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *text = row->fields[field];
        enum style style = field == FIELD_DETAIL && row->growing ? STYLE_WARNING : styles[field];
        if (widths[field]) {
            screen_pad(screen, column);
            screen_put(screen, style, text);
            column += widths[field] + GAP;
        } else if (*text) {
            screen_field(screen, field == FIELD_NAME ? 0 : GAP, style, text);
        }
    }
}

/* An overview has no line to spare for it. */
static void print_type(const struct list *list, size_t index)
{
    struct layout *layout = list->layout;
    const struct report_options *options = layout->options;
    const struct site *site =
        selection_site(layout->selection, list->ranking.entries[index].heaviest);
    if (!list->types || !list->types[index].type ||
        profile_process(layout->profile, site->process)->inspected)
        return;
    g_autofree char *name = layout_type(layout, list->types[index].type, NULL);
    g_autofree char *text = g_strconcat(list->types[index].is_whole ? "" : "mostly ", name, NULL);
    if (options->metric != METRIC_PEAK || options->metric_chosen || options->by_chosen ||
        options->full || screen_fits(&layout->screen, GAP + text_width(text)))
        screen_field(&layout->screen, GAP, STYLE_PLAIN, text);
}

void section_print_heading(struct layout *layout, enum grouping by, const struct entry *entry)
{
    g_autofree char *name = entry_name(layout, by, entry);
    g_autofree char *source = layout_source(layout, entry->place);
    g_autofree char *via = entry_via(layout->profile, entry);
    screen_field(&layout->screen, 0, STYLE_NAME, name);
    if (is_by_code(by) && *source)
        screen_field(&layout->screen, GAP, STYLE_PLAIN, source);
    if (is_by_code(by) && *via)
        screen_field(&layout->screen, GAP, STYLE_FAINT, via);
}

static void print_entry(const struct list *list, size_t index, const struct row *row,
                        const size_t *widths)
{
    struct layout *layout = list->layout;
    const struct section *section = list->section;
    const struct entry *entry = &list->ranking.entries[index];
    bool adds_up = section->metric != METRIC_PEAK || section->by != BY_PROCESS;
    layout_start_row(layout, section->metric, entry->value, adds_up ? list->ranking.total : 0);
    print_fields(&layout->screen, row, widths);
    print_type(list, index);
    screen_end_line(&layout->screen);
    if (list->shapes)
        shapes_print(layout, section->metric, &list->shapes[index], &entry->account);

    if (list->strands && layout->options->tree)
        chains_print_tree(layout, section->metric, list->strands->pdata[index],
                          list->ranking.total);
    else if (list->strands)
        chains_print(layout, section->metric, list->strands->pdata[index], section->chains);
    if (section->print_under_entry)
        section->print_under_entry(layout, &list->ranking, index);
}

static void print_entries(const struct list *list, size_t first, size_t count)
{
    struct row rows[ROWS_ALIGNED_TOGETHER];
    for (size_t i = 0; i < count; i++)
        rows[i] = entry_row(list, first + i);
    size_t widths[FIELD_COUNT] = {0};
    size_t width = list->layout->screen.width;
    size_t indent = layout_row_indent(list->layout, list->section->metric);
    if (!layout_is_narrow(list->layout) && indent < width)
        align(rows, count, width - indent, widths);
    for (size_t i = 0; i < count; i++) {
        print_entry(list, first + i, &rows[i], widths);
        for (int field = 0; field < FIELD_COUNT; field++)
            g_free(rows[i].fields[field]);
    }
}

static void print_rest(const struct list *list)
{
    static const char *const nouns[] = {"other stack",  "other function", "other place",
                                        "other file",   "other module",   "other thread",
                                        "other process"};
    const struct ranking *ranking = &list->ranking;
    const struct totals *totals = &list->layout->totals[list->section->space];
    /* The heading counts processes, and these rows each program that one has run. */
    bool by_program =
        list->section->by == BY_PROCESS && totals->image_count > totals->process_count;
    const char *noun = by_program ? "other program" : nouns[list->section->by];
    size_t count = ranking->group_count - list->shown;
    if (ranking->metric == METRIC_PEAK && list->section->by == BY_PROCESS) {
        layout_print_rest(list->layout, count, noun);
        return;
    }
    uint64_t rest = ranking->total;
    for (size_t i = 0; i < list->shown; i++)
        rest -= ranking->entries[i].value;
    layout_start_row(list->layout, ranking->metric, rest, ranking->total);
    g_autofree char *text =
        g_strconcat("in ",
                    (is_by_code(list->section->by) ? layout_other_code(list->layout, count, noun)
                                                   : units_count_of(count, noun))
                        .text,
                    NULL);
    screen_field(&list->layout->screen, 0, STYLE_FAINT, text);
    screen_end_line(&list->layout->screen);
}

static size_t count_worth_showing(const struct section *section, const struct ranking *ranking)
{
    if (section->fewest == section->most)
        return ranking->count;
    uint64_t explained = 0;
    size_t count = 0;
    for (; count < ranking->count; explained += ranking->entries[count++].value) {
        bool last = count + 1 == ranking->group_count;
        bool tiny = ranking->entries[count].value < ranking->total / 100;
        bool enough = explained >= ranking->total / 100 * ENOUGH_PERCENT;
        if (count >= section->fewest ? tiny || (enough && !last) : count > 0 && tiny && !last)
            break;
    }
    return count;
}

static void count_blocks(struct list *list)
{
    const struct section *section = list->section;
    list->blocks = g_new0(uint64_t, list->ranking.count + 1);
    for (uint32_t i = 1; section->amounts && i < list->layout->profile->sites->len; i++)
        list->blocks[list->ranking.site_ranks[i]] += section->amounts[i].blocks;
    for (size_t i = 0; !section->amounts && i < list->ranking.count; i++) {
        const struct account *account = &list->ranking.entries[i].account;
        list->blocks[i + 1] = section->metric == METRIC_PEAK     ? account->peak_blocks
                              : section->metric == METRIC_LEAKED ? account->leaked_blocks
                                                                 : account->live_blocks;
    }
}

void section_print(struct layout *layout, const struct section *section)
{
    g_autofree uint64_t *values = ranking_bytes_of(layout->profile, section->amounts);
    struct ranking_query query = {
        .selection = layout->options->selection,
        .metric = section->metric,
        .values = values,
        .by = section->by,
        .peak_process = layout->totals[section->space].largest,
        .top = section->most,
        .whole_accounts =
            section->metric == METRIC_TEMPORARY || section->metric == METRIC_SHORT_LIVED,
    };
    query.selection.space = section->space;
    struct list list = {.layout = layout, .section = section};
    ranking_init(&list.ranking, &layout->paths, &query);
    count_blocks(&list);
    list.types = types_of_entries(&query, &list.ranking);
    if (metric_needs_pages(section->metric))
        list.wastes = waste_of_entries(layout->profile, &list.ranking, WASTE_MOMENTS);
    list.shown = count_worth_showing(section, &list.ranking);
    if (section->space == SPACE_HEAP)
        list.shapes = shapes_of_entries(layout, &list.ranking, list.shown);
    list.growing = section->is_steady ? g_new0(bool, list.ranking.count)
                                      : growth_of_entries(layout->selection, &list.ranking);
    if (is_by_code(section->by))
        list.strands = callers_of_entries(&layout->paths, &query, &list.ranking, list.shown);

    if (!section->untitled)
        print_title(layout, section);
    for (size_t first = 0; first < list.shown; first += ROWS_ALIGNED_TOGETHER)
        print_entries(&list, first, MIN(list.shown - first, ROWS_ALIGNED_TOGETHER));
    if (list.shown < list.ranking.group_count)
        print_rest(&list);
    if (list.shapes)
        shapes_print_caveat(layout, list.shapes, list.shown);
    if (list.shown == 0)
        screen_line(&layout->screen, LAYOUT_MARGIN, STYLE_PLAIN, "None.");

    g_clear_pointer(&list.strands, g_ptr_array_unref);
    g_free(list.growing);
    g_free(list.shapes);
    g_free(list.blocks);
    g_free(list.types);
    g_free(list.wastes);
    ranking_deinit(&list.ranking);
}

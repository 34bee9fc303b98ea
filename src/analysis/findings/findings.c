#include "analysis/findings/findings.h"

#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "base/copy.h"

const char *const finding_kind_names[FINDING_KINDS] = {
    "bad_free",      "choice",    "scope",        "empty",  "peak",       "live",
    "allocations",   "processes", "allocators",   "margin", "remains",    "mappings",
    "address_space", "leaks",     "partial_scan", "note",   "replaced",   "allocator",
    "waste",         "resident",  "symbols",      "growth", "growth_note"};

struct finding *findings_add(struct findings *findings, struct finding finding, const char *format,
                             ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding.phrases[0] = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct finding *copy = copy_of(&finding, sizeof finding);
    g_ptr_array_add(findings->list, copy);
    return copy;
}

/* The frames that a stack has lost might have matched. */
static void find_unfiltered(struct findings *findings)
{
    struct selection others = *findings->selection;
    g_autofree bool *is_cut = others.stacks ? profile_find_cut_stacks(others.profile) : NULL;
    if (!is_cut)
        return;
    for (uint32_t i = 0; i < others.profile->stacks->len; i++)
        is_cut[i] &= !others.stacks[i];
    others.stacks = is_cut;
    struct totals totals[SPACE_COUNT];
    totals_init(totals, &others);
    struct account all = totals[others.space].all;
    totals_deinit(totals);
    if (all.allocations)
        findings_add(findings, (struct finding){FINDING_SCOPE, .warning = true},
                     "More may match: %s of %s in all had their stacks cut, under " CUT_MARKER,
                     units_count_of(all.allocations, "allocation").text,
                     units_size(all.allocated).text);
}

static void find_scope(struct findings *findings)
{
    const struct selection *selection = findings->selection;
    const struct totals *totals = &findings->totals[selection->space];
    struct finding choice = {FINDING_CHOICE, .warning = true},
                   scope = {FINDING_SCOPE, .warning = true};
    g_autofree char *only = process_label(selection->profile, totals->largest);
    if (selection->processes && !totals->process_count)
        findings_add(findings, choice, "No selected process ran in this stretch");
    else if (selection->processes)
        findings_add(findings, choice, "Showing only %s",
                     totals->process_count == 1
                         ? only
                         : units_count_of(totals->process_count, "selected process").text);
    if (selection->space == SPACE_MAPPED && selection->window.to_ns)
        findings_add(findings, scope,
                     "A stretch knows only the size of all processes' mappings together, not their "
                     "stacks or counts");
    g_autofree char *patterns = findings->filters ? g_strjoinv("' or '", findings->filters) : NULL;
    if (patterns)
        findings_add(findings, scope, "Showing only the stacks that match '%s'", patterns);
}

/* The same note from many processes is one finding. */
static void find_notes(struct findings *findings, bool partial)
{
    const struct profile *profile = findings->selection->profile;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) firsts = g_array_new(FALSE, FALSE, sizeof(struct note));
    const GArray *notes = selection_notes(findings->selection);
    for (uint32_t i = 1; i < notes->len; i++) {
        struct note note = g_array_index(notes, struct note, i);
        if (note.partial != partial || (!partial && note.process.index &&
                                        !selection_has_process(findings->selection, note.process)))
            continue;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, note.text));
        if (g_hash_table_insert(counts, (gpointer)note.text, GUINT_TO_POINTER(count + 1)))
            g_array_append_val(firsts, note);
    }
    for (uint32_t i = 0; i < firsts->len; i++) {
        struct note note = g_array_index(firsts, struct note, i);
        guint others = GPOINTER_TO_UINT(g_hash_table_lookup(counts, note.text)) - 1;
        g_autofree char *process = process_label(profile, note.process);
        bool named = note.process.index && profile->processes->len > 2;
        findings_add(findings, (struct finding){FINDING_NOTE, .warning = partial}, "%s%s%s%s%s: %s",
                     partial ? "Partial" : "Note", named ? ", for " : "", named ? process : "",
                     named && others ? " and " : "",
                     named && others ? units_count_of(others, "other").text : "", note.text);
    }
}

static void finding_destroy(gpointer finding)
{
    for (char **phrase = ((struct finding *)finding)->phrases; *phrase; phrase++)
        g_free(*phrase);
    g_free(finding);
}

static int compare_kinds(gconstpointer left, gconstpointer right)
{
    return (int)(*(struct finding *const *)left)->kind -
           (int)(*(struct finding *const *)right)->kind;
}

void findings_init(struct findings *findings)
{
    findings->list = g_ptr_array_new_with_free_func(finding_destroy);
    totals_init(findings->totals, findings->selection);
    findings->leaks = leaks_total(findings->selection);
    find_bad_frees(findings);
    find_scope(findings);
    find_unfiltered(findings);
    find_totals(findings);
    find_allocators(findings);
    find_leaks(findings);
    find_notes(findings, true);
    find_notes(findings, false);
    find_resident(findings);
    find_waste(findings);
    find_missing_symbols(findings);
    g_ptr_array_sort(findings->list, compare_kinds);
}

void findings_deinit(struct findings *findings)
{
    totals_deinit(findings->totals);
    growth_deinit(&findings->growth);
    g_clear_pointer(&findings->list, g_ptr_array_unref);
}

void findings_complete(struct findings *findings)
{
    static const enum finding_kind kinds[] = {FINDING_PEAK, FINDING_LIVE, FINDING_ALLOCATIONS,
                                              FINDING_LEAKS};
    static const enum metric metrics[] = {METRIC_PEAK, METRIC_LIVE, METRIC_ALLOCATIONS,
                                          METRIC_LEAKED};
    const struct selection *selection = findings->selection;
    findings_add_growth(findings, BY_LINE);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        struct finding *finding = (struct finding *)findings_get(findings, kinds[i]);
        if (!finding || !finding->value)
            continue;
        CLEANUP(ranking_deinit) struct ranking ranking = {0};
        ranking_init(
            &ranking, findings->paths,
            &(struct ranking_query){*selection, metrics[i], .by = BY_LINE, .top = 1,
                                    .peak_process = findings->totals[selection->space].largest});
        finding->place = ranking.count ? ranking.entries[0].place : NULL;
        finding->place_value = ranking.count ? ranking.entries[0].value : 0;
    }
}

const struct finding *findings_get(const struct findings *findings, enum finding_kind kind)
{
    for (guint i = 0; i < findings->list->len; i++)
        if (((struct finding *)findings->list->pdata[i])->kind == kind)
            return findings->list->pdata[i];
    return NULL;
}

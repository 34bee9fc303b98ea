#include "report/html/html.h"

#include "analysis/waste_moments.h"
#include "base/cleanup.h"
#include "base/copy.h"
#include "profile/resident.h"
#include "report/html/document.h"
#include "report/html/histograms.h"
#include "report/html/leaks.h"
#include "report/html/processes.h"
#include "report/html/sources.h"
#include "report/html/ticks.h"
#include "report/json/account.h"
#include "report/json/json.h"
#include "report/json/values.h"
#include "report/text/headline.h"

/* Each process that the page can be narrowed to costs room, and passes over all sites. */
enum { MOST_NARROWINGS = 200, MOST_NARROWING_PASSES = 20000000, MOST_NARROWED_ROWS = 300000 };
enum { MOST_HISTOGRAM_SITES = 1000, MOST_NARROWED_HISTOGRAM_SITES = 20 };

/* As in the JSON report, but a site is one of the page's places. */
static json_t *finding_list(struct html_stacks *stacks, struct findings *findings)
{
    json_t *list = json_array();
    for (guint i = 0; i < findings->list->len; i++) {
        const struct finding *finding = findings->list->pdata[i];
        json_t *value = json_finding(stacks->paths->profile, finding);
        if (finding->place)
            json_object_set_new(value, "site",
                                json_count(html_stacks_place(stacks, finding->place)));
        json_array_append_new(list, value);
    }
    return list;
}

static void add_figures(uint64_t *sums, const struct layout *page, const struct site *site)
{
    struct account account = site->account;
    if (site->process.index != page->totals[site->space].largest.index)
        account.peak = account.peak_blocks = 0;
    for (size_t i = 0; i < ACCOUNT_FIELDS; i++)
        sums[i] += account_values(&account)[i];
}

/* Returns each selected site's handle plus one, by its id. */
static uint32_t *add_sites(struct html_stacks *stacks, const struct layout *page)
{
    const struct selection *selection = page->selection;
    uint32_t *handles = g_new0(uint32_t, selection_sites(page->selection)->len);
    for (struct site_id id = {1}; id.index < selection_sites(page->selection)->len; id.index++) {
        const struct site *site = selection_site(page->selection, id);
        if (!selection_has_site(selection, site))
            continue;
        uint64_t figures[HTML_MOST_FIGURES] = {0};
        add_figures(figures, page, site);
        handles[id.index] = html_stacks_add_site(stacks, site, figures) + 1;
    }
    return handles;
}

/* Turns each handle into its row, both plus one. */
static void find_rows(const struct html_stacks *finished, uint32_t *handles, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++)
        if (handles[i])
            handles[i] = html_stacks_row(finished, handles[i] - 1) + 1;
}

static json_t *table_value(const struct html_table *table)
{
    static const char *const units[] = {"text", "bytes", "count"};
    json_t *columns = json_array();
    for (size_t i = 0; i < table->column_count; i++)
        json_array_append_new(columns,
                              json_pack("{so ss}", "title", json_text(table->columns[i].title),
                                        "unit", units[table->columns[i].unit]));
    json_t *rows = json_array();
    const struct html_cell *cell = table->cells;
    for (size_t i = 0; i < table->row_count; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < table->column_count; j++, cell++)
            json_array_append_new(row, table->columns[j].unit == HTML_TEXT
                                           ? json_text(cell->text ? cell->text : "")
                                           : json_count(cell->number));
        json_array_append_new(rows, row);
    }
    return json_pack("{so so so so so}", "map_column", json_count(table->map_column), "title",
                     json_text(table->title), "caption", json_text(table->caption), "columns",
                     columns, "rows", rows);
}

static json_t *run_value(const struct layout *page)
{
    const struct report_options *options = page->options;
    json_t *filters = json_array();
    for (char **filter = options->filters; filter && *filter; filter++)
        json_array_append_new(filters, json_text(*filter));
    return json_pack("{s{ss ss} ss sb so sb ss ss}", "moments", "pinned",
                     waste_moment_phrase(page->selection, METRIC_PINNED), "untouched",
                     waste_moment_phrase(page->selection, METRIC_UNTOUCHED), "ending",
                     process_ending_text(profile_program(page->profile)).text, "running",
                     profile_program_runs(page->profile), "filters", filters, "some_processes",
                     options->selection.processes != NULL, "metric", metric_key(options->metric),
                     "view",
                     options->growth          ? "growth"
                     : options->resident      ? "resident"
                     : options->by == BY_TYPE ? "types"
                                              : "flame");
}

static json_t *grower_list(struct html_stacks *stacks, const struct layout *page,
                           const GArray *growers)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < growers->len; i++) {
        const struct grower *grower = &g_array_index(growers, struct grower, i);
        g_autofree char *whose = growth_whose(&page->findings, grower);
        json_t *value = json_grower(page->options, stacks->paths, grower);
        json_object_del(value, "stack");
        json_object_update_new(
            value, json_pack("{so ss? so}", "site",
                             json_count(html_stacks_place(stacks, grower->entry.place)), "outcome",
                             growth_outcome(&grower->trend), "whose", json_text(whose)));
        json_array_append_new(list, value);
    }
    return list;
}

static json_t *resident_titles(void)
{
    json_t *titles = json_object();
    for (int part = 0; part < RESIDENT_PARTS; part++)
        json_object_set_new(titles, resident_part_names[part],
                            json_string(resident_part_titles[part]));
    return titles;
}

/* All that depends on which processes are selected. `rows` has each selected site's, plus one. */
static json_t *selection_value(struct html_stacks *stacks, struct layout *page,
                               const uint32_t *rows)
{
    findings_complete(&page->findings);
    const struct growth *growth = &page->findings.growth;
    json_t *value = json_pack("{so so so so so so}", "report", json_facts(&page->findings), "run",
                              run_value(page), "samples", html_samples(page->selection, rows),
                              "progress", html_progress(page->profile, rows), "growers",
                              grower_list(stacks, page, growth->growers), "levelled",
                              grower_list(stacks, page, growth->levelled));
    json_object_set_new(value, "findings", finding_list(stacks, &page->findings));
    json_object_set_new(value, "scan",
                        findings_get(&page->findings, FINDING_LEAKS)
                            ? html_leaks(stacks, page->selection, rows)
                            : json_null());
    return value;
}

/* Clears the rows of the sites that are not selected, and lists the others with their figures. */
static json_t *narrow_rows(const struct html_stacks *stacks, const struct layout *page,
                           uint32_t *rows)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (struct site_id id = {1}; id.index < selection_sites(page->selection)->len; id.index++) {
        const struct site *site = selection_site(page->selection, id);
        if (!selection_has_site(page->selection, site)) {
            rows[id.index] = 0;
            continue;
        }
        gpointer row = GUINT_TO_POINTER(rows[id.index] - 1);
        if (!g_hash_table_contains(sums, row))
            g_hash_table_insert(sums, row, g_new0(uint64_t, HTML_MOST_FIGURES));
        add_figures(g_hash_table_lookup(sums, row), page, site);
    }
    json_t *list = json_array();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sums);
    for (gpointer row, figures; g_hash_table_iter_next(&iterator, &row, &figures);) {
        json_t *value = json_pack("[o]", json_count(GPOINTER_TO_UINT(row)));
        for (size_t i = 0; i < stacks->figure_count; i++)
            if (stacks->figure_names[i])
                json_array_append_new(value, json_count(((const uint64_t *)figures)[i]));
        json_array_append_new(list, value);
    }
    return list;
}

/* What the page would hold with --pid, less what no process has of its own. */
static json_t *narrowing_value(struct html_stacks *stacks, const struct layout *whole,
                               const uint32_t *all_rows, uint32_t pid)
{
    const struct profile *profile = whole->profile;
    struct report_options options = *whole->options;
    g_autofree bool *chosen = g_new0(bool, profile->processes->len);
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        chosen[id.index] = profile_process(profile, id)->pid == pid &&
                           selection_has_process(&options.selection, id);
    options.selection.processes = chosen;
    /* Its findings must name the places of the whole page. */
    struct layout page = {
        .options = &options,
        .profile = profile,
        .selection = &options.selection,
        .totals = page.findings.totals,
        .findings = {&options.selection, stacks->paths, options.filters, .metric = options.metric}};
    findings_init(&page.findings);
    g_autofree uint32_t *rows =
        copy_of(all_rows, selection_sites(page.selection)->len * sizeof *rows);
    json_t *value =
        json_pack("{so so}", "pid", json_count(pid), "rows", narrow_rows(stacks, &page, rows));
    json_object_update_new(value, selection_value(stacks, &page, rows));
    json_object_set_new(
        value, "histograms",
        html_histograms(stacks, page.selection, rows, MOST_NARROWED_HISTOGRAM_SITES));
    json_object_del(json_object_get(value, "report"), "timeline");
    json_object_del(json_object_get(value, "report"), "modules");
    findings_deinit(&page.findings);
    return value;
}

static json_t *narrowing_list(struct html_stacks *stacks, const struct layout *page,
                              const uint32_t *rows)
{
    const struct selection *selection = page->selection;
    g_autoptr(GArray) pids = html_pids(selection, &page->totals[selection->space]);
    size_t most =
        CLAMP(MOST_NARROWING_PASSES / selection_sites(page->selection)->len, 1, MOST_NARROWINGS);
    json_t *list = json_array();
    for (size_t i = 0, row_count = 0;
         pids->len > 1 && i < MIN(pids->len, most) && row_count < MOST_NARROWED_ROWS; i++) {
        json_t *value = narrowing_value(stacks, page, rows, g_array_index(pids, uint32_t, i));
        row_count += json_array_size(json_object_get(value, "rows"));
        json_array_append_new(list, value);
    }
    return list;
}

void report_html_with_tables(const struct report_options *options, const struct html_table *tables,
                             size_t table_count, FILE *out)
{
    const struct selection *selection = &options->selection;
    CLEANUP(layout_deinit) struct layout page = {0};
    layout_init(&page, options, out);
    json_t *data =
        json_pack("{so so so so so s[]}", "unsampled", html_unsampled(selection), "sample_ceilings",
                  html_sample_ceilings(selection), "process_tree",
                  html_process_tree(selection, &page.totals[selection->space]), "threads",
                  html_threads(selection), "resident_titles", resident_titles(), "tables");
    for (size_t i = 0; i < table_count; i++)
        json_array_append_new(json_object_get(data, "tables"), table_value(&tables[i]));

    CLEANUP(html_stacks_deinit) struct html_stacks stacks = {0};
    const char *names[ACCOUNT_FIELDS];
    struct json_evidence evidence =
        json_evidence_of(selection, selection->space, findings_get(&page.findings, FINDING_LEAKS));
    for (size_t i = 0; i < ACCOUNT_FIELDS; i++)
        names[i] = json_has_field(&evidence, i) ? account_fields[i].name : NULL;
    html_stacks_init(&stacks, &page.paths, names, ACCOUNT_FIELDS);
    g_autofree uint32_t *rows = add_sites(&stacks, &page);
    json_object_set_new(data, "stacks", html_stacks_finish(&stacks));
    find_rows(&stacks, rows, selection_sites(selection)->len);
    json_object_update_new(data, selection_value(&stacks, &page, rows));
    json_object_set_new(data, "histograms",
                        html_histograms(&stacks, selection, rows, MOST_HISTOGRAM_SITES));
    json_object_set_new(data, "narrowings", narrowing_list(&stacks, &page, rows));
    json_object_set_new(data, "sources", options->no_source ? json_null() : html_sources(&stacks));
    html_document_write(data, out);
}

void report_html(const struct report_options *options, FILE *out)
{
    report_html_with_tables(options, NULL, 0, out);
}

#include "report/html.h"

#include "base/cleanup.h"
#include "report/headline.h"
#include "report/html_document.h"
#include "report/html_sources.h"
#include "report/json_values.h"

#include <stdlib.h>

/* The page takes totals, notes, processes, threads and ticks from the JSON report itself. */
static json_t *json_report(struct report_options options, enum metric metric, enum grouping by,
                           size_t top)
{
    options.metric = metric;
    options.by = by;
    options.top = top;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        g_error("out of memory");
    report_json(&options, stream);
    json_t *report = fclose(stream) == 0 ? json_loadb(text, size, 0, NULL) : NULL;
    free(text);
    if (!report)
        g_error("out of memory");
    return report;
}

static const char *const figure_names[] = {"peak",      "peak_blocks", "live",      "live_blocks",
                                           "allocated", "allocations", "temporary", NULL};

/* Returns each selected site's handle plus one, by its id. */
static uint32_t *add_sites(struct html_stacks *stacks, const struct page *page)
{
    const struct selection *selection = &page->options->selection;
    uint32_t *handles = g_new0(uint32_t, page->profile->sites->len);
    for (struct site_id id = {1}; id.index < page->profile->sites->len; id.index++) {
        const struct site *site = profile_site(page->profile, id);
        if (!selection_has_site(selection, site))
            continue;
        struct account account = site->account;
        if (site->process.index != page->totals[selection->space].largest.index)
            account.peak = account.peak_blocks = 0;
        const uint64_t figures[HTML_MOST_FIGURES] = {
            account.peak,      account.peak_blocks, account.live,     account.live_blocks,
            account.allocated, account.allocations, account.temporary};
        handles[id.index] = html_stacks_add_site(stacks, site, figures) + 1;
    }
    return handles;
}

/* For each tick, its samples as pairs of a row and its live bytes. */
static json_t *sample_lists(const struct html_stacks *stacks, const uint32_t *handles)
{
    const struct profile *profile = stacks->paths->profile;
    json_t *lists = json_array();
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(profile, i);
        json_t *list = json_array();
        for (uint32_t j = 0; j < tick->sample_count; j++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + j);
            uint32_t handle = handles[sample->site.index];
            if (handle)
                json_array_append_new(
                    list, json_pack("[o o]", json_count(html_stacks_row(stacks, handle - 1)),
                                    json_count(sample->live)));
        }
        json_array_append_new(lists, list);
    }
    return lists;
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
    return json_pack("{so so so so}", "title", json_text(table->title), "caption",
                     json_text(table->caption), "columns", columns, "rows", rows);
}

static json_t *run_value(const struct page *page)
{
    const struct report_options *options = page->options;
    json_t *filters = json_array();
    for (char **filter = options->filters; filter && *filter; filter++)
        json_array_append_new(filters, json_text(*filter));
    return json_pack("{ss sb so sb ss}", "ending",
                     headline_ending(headline_program(page->profile)).text, "running",
                     headline_is_running(page->profile), "filters", filters, "some_processes",
                     options->selection.processes != NULL, "metric", metric_names[options->metric]);
}

void report_html_with_tables(const struct report_options *options, const struct html_table *tables,
                             size_t table_count, FILE *out)
{
    CLEANUP(page_deinit) struct page page = {0};
    page_init(&page, options, out);
    json_t *report = json_report(*options, METRIC_ALLOCATIONS, BY_THREAD, SIZE_MAX);

    CLEANUP(html_stacks_deinit) struct html_stacks stacks = {0};
    html_stacks_init(&stacks, &page.paths, figure_names);
    g_autofree uint32_t *handles = add_sites(&stacks, &page);
    json_t *rows = html_stacks_finish(&stacks);

    json_t *more_tables = json_array();
    for (size_t i = 0; i < table_count; i++)
        json_array_append_new(more_tables, table_value(&tables[i]));
    html_document_write(
        json_pack("{so so so so so so}", "report", report, "run", run_value(&page), "stacks", rows,
                  "samples", sample_lists(&stacks, handles), "sources",
                  options->no_source ? json_null() : html_sources(&stacks), "tables", more_tables),
        out);
}

void report_html(const struct report_options *options, FILE *out)
{
    report_html_with_tables(options, NULL, 0, out);
}

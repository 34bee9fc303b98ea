#include "report/html/stacks.h"

#include "analysis/stacks/patterns.h"
#include "report/json/values.h"

#include <string.h>

enum {
    MOST_WRAPPERS = 64,
    LONGEST_CYCLE = 32,
    MOST_WHOLE_ROWS = 100000,
    MOST_NODES = 1500000,
    MOST_STEPS = 12000000, /* The depths of all rows together. */
    MOST_MERGED_SITES = 20000,
    /* Past either of these, a site is merged at once unless it has this part of some figure. */
    MOST_RANKED_ROWS = 400000,
    MOST_RANKED_PATHS = 4000000,
    RANKED_PART = 10000,
};

struct row {
    struct path_id path, frames;
    uint32_t wrappers;
    uint32_t shown_as; /* The handle of the row that has its figures: its own, unless merged. */
    uint32_t position; /* In the page. */
    bool is_shown;
    double weight;
    uint64_t figures[HTML_MOST_FIGURES];
};

static struct row *row_at(const struct html_stacks *stacks, uint32_t handle)
{
    return &g_array_index(stacks->rows, struct row, handle);
}

/* Grows the array to hold `index`. */
static uint32_t *slot(GArray *array, uint32_t index)
{
    if (index >= array->len)
        g_array_set_size(array, index + 1);
    return &g_array_index(array, uint32_t, index);
}

static GArray *slots_create(void)
{
    return g_array_new(FALSE, TRUE, sizeof(uint32_t));
}

void html_stacks_init(struct html_stacks *stacks, struct paths *paths,
                      const char *const *figure_names, size_t figure_count)
{
    *stacks = (struct html_stacks){
        .paths = paths,
        .figure_names = figure_names,
        .figure_count = figure_count,
        .rows = g_array_new(FALSE, TRUE, sizeof(struct row)),
        .row_by_paths = g_hash_table_new(paths_hash_ids, NULL),
        .frames_by_stack = slots_create(),
        .pending = slots_create(),
        .place_ids = slots_create(),
        .places = json_pack("[[s n i n]]", "all", 0),
        .sites = g_ptr_array_new(),
        .row_sites = slots_create(),
    };
    g_assert(stacks->figure_count <= HTML_MOST_FIGURES);
}

void html_stacks_deinit(struct html_stacks *stacks)
{
    g_clear_pointer(&stacks->rows, g_array_unref);
    g_clear_pointer(&stacks->row_by_paths, g_hash_table_unref);
    g_clear_pointer(&stacks->frames_by_stack, g_array_unref);
    g_clear_pointer(&stacks->pending, g_array_unref);
    g_clear_pointer(&stacks->place_ids, g_array_unref);
    g_clear_pointer(&stacks->places, json_decref);
    g_clear_pointer(&stacks->sites, g_ptr_array_unref);
    g_clear_pointer(&stacks->row_sites, g_array_unref);
}

static uint32_t add_row(struct html_stacks *stacks, struct row row, const uint64_t *figures)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)row.path.index << 32 | row.frames.index);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->row_by_paths, key));
    if (!known) {
        row.shown_as = stacks->rows->len;
        known = g_array_append_val(stacks->rows, row)->len;
        g_hash_table_insert(stacks->row_by_paths, key, GUINT_TO_POINTER(known));
    }
    for (size_t i = 0; i < stacks->figure_count; i++)
        row_at(stacks, known - 1)->figures[i] += figures[i];
    return known - 1;
}

uint32_t html_stacks_add(struct html_stacks *stacks, struct path_id path, const uint64_t *figures)
{
    return add_row(stacks, (struct row){.path = path, .frames = path}, figures);
}

/* Recursion adds nothing to search for, and would split rows. */
static struct path_id add_unless_recent(struct paths *paths, struct path_id path,
                                        struct place wanted)
{
    const struct place *place = places_intern(paths->places, wanted);
    struct path_id recent = path;
    for (int i = 0; i < LONGEST_CYCLE && recent.index;
         i++, recent = paths_get(paths, recent)->caller)
        if (paths_get(paths, recent)->place == place)
            return path;
    return paths_callee(paths, path, place);
}

/* A path of the stack's whole names, files and modules. */
static struct path_id frames_of(struct html_stacks *stacks, struct stack_id wanted)
{
    const struct profile *profile = stacks->paths->profile;
    GArray *pending = g_array_set_size(stacks->pending, 0);
    for (struct stack_id id = wanted; id.index && !*slot(stacks->frames_by_stack, id.index);
         id = profile_stack(profile, id)->caller)
        g_array_append_val(pending, id.index);
    for (uint32_t left = pending->len; left-- > 0;) {
        struct stack_id id = {*slot(pending, left)};
        const struct stack *stack = profile_stack(profile, id);
        const struct frame *frame = profile_frame(profile, stack->frame);
        const struct steps *steps = places_of_frame(stacks->paths->places, stack->frame);
        struct path_id path = {*slot(stacks->frames_by_stack, stack->caller.index)};
        if (!path.index) /* A root of their own keeps these apart from the paths that are shown. */
            path = paths_callee(stacks->paths, path, places_named(stacks->paths->places, ""));
        for (uint32_t i = steps->count; i-- > 0;) {
            struct place place = *steps->at[i].place;
            place.line = 0;
            if (!place.nameless)
                place.name = profile_location(profile, frame->first_location + i)->function;
            path = add_unless_recent(stacks->paths, path, place);
        }
        *slot(stacks->frames_by_stack, id.index) = path.index;
    }
    return (struct path_id){*slot(stacks->frames_by_stack, wanted.index)};
}

static bool is_at(struct position a, struct position b)
{
    return a.stack.index == b.stack.index && a.step == b.step;
}

/* Lists what the heading called, innermost first. Of a longer chain, or a
 * script's, only the via is kept. */
static uint32_t find_wrappers(struct paths *paths, const struct site *site,
                              const struct heading *heading, const struct place **wrappers)
{
    uint32_t count = 0;
    wrappers[count++] = places_named(paths->places, site->call);
    if (heading->scripted) {
        if (heading->via)
            wrappers[count++] = places_named(paths->places, heading->via);
        return count;
    }
    struct position at = {site->stack, 0};
    for (uint32_t passed = 1; heading->own && !is_at(at, heading->position); passed++) {
        if (passed == MOST_WRAPPERS) {
            wrappers[1] = places_named(paths->places, heading->via);
            return 2;
        }
        const struct stack *stack = profile_stack(paths->profile, at.stack);
        const struct steps *steps = places_of_frame(paths->places, stack->frame);
        const char *name = steps->at[at.step].place->name;
        if (name != wrappers[count - 1]->name)
            wrappers[count++] = places_intern(paths->places, (struct place){.name = name});
        if (++at.step == steps->count)
            at = (struct position){stack->caller, 0};
    }
    return count;
}

static struct path_id merged_path(struct paths *paths, const struct place *heading)
{
    struct path_id path =
        paths_callee(paths, (struct path_id){0}, places_named(paths->places, "[merged stacks]"));
    return heading ? paths_callee(paths, path, heading) : path;
}

/* The sums so far are at most the totals, so no site that has its part of those is refused. */
static bool is_worth_ranking(struct html_stacks *stacks, const uint64_t *figures)
{
    bool is_worth =
        stacks->rows->len < MOST_RANKED_ROWS && stacks->latest_path.index < MOST_RANKED_PATHS;
    for (size_t i = 0; i < stacks->figure_count; i++) {
        stacks->sums[i] += figures[i];
        is_worth |= figures[i] > stacks->sums[i] / RANKED_PART;
    }
    return is_worth;
}

uint32_t html_stacks_add_site(struct html_stacks *stacks, const struct site *site,
                              const uint64_t *figures)
{
    struct heading heading = headings_find(&stacks->paths->headings, site);
    if (!is_worth_ranking(stacks, figures)) {
        stacks->merged_at_once++;
        return html_stacks_add(stacks, merged_path(stacks->paths, heading.place), figures);
    }
    struct path_id path = paths_find(stacks->paths, &heading);
    const struct place *wrappers[MOST_WRAPPERS];
    uint32_t count = find_wrappers(stacks->paths, site, &heading, wrappers);
    for (uint32_t i = count; i-- > 0;)
        path = paths_callee(stacks->paths, path, wrappers[i]);
    struct row row = {.path = path, .frames = frames_of(stacks, site->stack), .wrappers = count};
    stacks->latest_path.index = MAX(stacks->latest_path.index, MAX(path.index, row.frames.index));
    return add_row(stacks, row, figures);
}

static gint compare_weights(gconstpointer left, gconstpointer right, gpointer stacks)
{
    double a = row_at(stacks, *(const uint32_t *)left)->weight;
    double b = row_at(stacks, *(const uint32_t *)right)->weight;
    return (a < b) - (a > b);
}

/* Returns the handles, by the largest share that each row has of any figure. */
static GArray *rank_rows(struct html_stacks *stacks)
{
    double totals[HTML_MOST_FIGURES] = {0};
    for (uint32_t handle = 0; handle < stacks->rows->len; handle++)
        for (size_t i = 0; i < stacks->figure_count; i++)
            totals[i] += (double)row_at(stacks, handle)->figures[i];
    GArray *ranked = slots_create();
    for (uint32_t handle = 0; handle < stacks->rows->len; handle++) {
        struct row *row = row_at(stacks, handle);
        for (size_t i = 0; i < stacks->figure_count; i++)
            row->weight = MAX(row->weight, (double)row->figures[i] / MAX(totals[i], 1));
        g_array_append_val(ranked, handle);
    }
    g_array_sort_with_data(ranked, compare_weights, stacks);
    return ranked;
}

static const struct place *heading_of(const struct html_stacks *stacks, const struct row *row)
{
    struct path_id path = row->path;
    for (uint32_t i = 0; i < row->wrappers; i++)
        path = paths_get(stacks->paths, path)->caller;
    return paths_get(stacks->paths, path)->place;
}

/* The page's tables as they fill. A node is a path that some shown row passes through. */
struct tables {
    struct html_stacks *stacks;
    GArray *node_by_path, *node_depths, *pending, *site_numbers;
    json_t *node_callers, *node_places, *row_nodes, *row_frames, *row_wrappers;
    GArray *shown; /* Handles. */
    uint64_t steps;
};

uint32_t html_stacks_place(struct html_stacks *stacks, const struct place *place)
{
    uint32_t *id = slot(stacks->place_ids, place->index);
    if (!*id) {
        const char *module = profile_module(stacks->paths->profile, place->module)->path;
        *id = (uint32_t)json_array_size(stacks->places);
        json_t *value = json_pack("[o o o o]", json_text(place->name), json_text(place->file),
                                  json_count(place->line), json_text(module));
        g_auto(GStrv) aliases = place->name && !place->line ? patterns_aliases(place->name) : NULL;
        for (char **alias = aliases; alias && *alias; alias++)
            json_array_append_new(value, json_text(*alias));
        json_array_append_new(stacks->places, value);
    }
    return *id;
}

static uint32_t show_path(struct tables *tables, struct path_id path)
{
    struct paths *paths = tables->stacks->paths;
    g_array_set_size(tables->pending, 0);
    for (; path.index && !*slot(tables->node_by_path, path.index);
         path = paths_get(paths, path)->caller)
        g_array_append_val(tables->pending, path.index);

    uint32_t caller = *slot(tables->node_by_path, path.index);
    for (uint32_t i = tables->pending->len; i-- > 0;) {
        path.index = *slot(tables->pending, i);
        uint32_t node = tables->node_depths->len;
        uint32_t depth = *slot(tables->node_depths, caller) + 1;
        g_array_append_val(tables->node_depths, depth);
        /* Nearly all of these distances are 1, which compresses to nothing. */
        json_array_append_new(tables->node_callers, json_integer(node - caller));
        json_array_append_new(
            tables->node_places,
            json_integer(html_stacks_place(tables->stacks, paths_get(paths, path)->place)));
        caller = *slot(tables->node_by_path, path.index) = node;
    }
    return caller;
}

static void show_row(struct tables *tables, uint32_t handle)
{
    struct row *row = row_at(tables->stacks, handle);
    uint32_t node = show_path(tables, row->path);
    tables->steps += *slot(tables->node_depths, node);
    row->position = tables->shown->len;
    row->is_shown = true;
    g_array_append_val(tables->shown, handle);
    json_array_append_new(tables->row_nodes, json_integer(node));
    json_array_append_new(tables->row_frames, json_integer(show_path(tables, row->frames)));
    json_array_append_new(tables->row_wrappers, json_integer(row->wrappers));

    const struct place *heading = heading_of(tables->stacks, row);
    uint32_t *number = slot(tables->site_numbers, heading->index);
    if (!*number) {
        g_ptr_array_add(tables->stacks->sites, (gpointer)heading);
        *number = tables->stacks->sites->len;
    }
    *slot(tables->stacks->row_sites, row->position) = *number - 1;
}

static bool has_room(const struct tables *tables)
{
    return tables->shown->len < MOST_WHOLE_ROWS && tables->node_depths->len < MOST_NODES &&
           tables->steps < MOST_STEPS;
}

/* Returns whether the row keeps its site. */
static bool merge_row(struct tables *tables, uint32_t handle)
{
    struct html_stacks *stacks = tables->stacks;
    struct row row = *row_at(stacks, handle);
    const struct place *heading = heading_of(stacks, &row);
    bool keeps_site = *slot(tables->site_numbers, heading->index) ||
                      tables->shown->len < MOST_WHOLE_ROWS + MOST_MERGED_SITES;
    struct path_id path = merged_path(stacks->paths, keeps_site ? heading : NULL);

    /* It may be such a row itself. */
    memset(row_at(stacks, handle)->figures, 0, sizeof row.figures);
    uint32_t merged = html_stacks_add(stacks, path, row.figures);
    row_at(stacks, handle)->shown_as = merged;
    if (!row_at(stacks, merged)->is_shown)
        show_row(tables, merged);
    return keeps_site;
}

static json_t *show_rows(struct tables *tables)
{
    g_autoptr(GArray) ranked = rank_rows(tables->stacks);
    uint32_t whole = 0;
    for (; whole < ranked->len && has_room(tables); whole++)
        show_row(tables, *slot(ranked, whole));
    uint32_t without_site = 0;
    for (uint32_t i = whole; i < ranked->len; i++)
        if (!row_at(tables->stacks, *slot(ranked, i))->is_shown)
            without_site += !merge_row(tables, *slot(ranked, i));
    return json_pack("{so so so}", "whole", json_count(whole), "merged",
                     json_count(ranked->len - whole + tables->stacks->merged_at_once),
                     "without_site", json_count(without_site));
}

static json_t *figure_columns(const struct tables *tables)
{
    const struct html_stacks *stacks = tables->stacks;
    json_t *columns = json_object();
    for (size_t i = 0; i < stacks->figure_count; i++) {
        if (!stacks->figure_names[i])
            continue;
        json_t *column = json_array();
        for (uint32_t row = 0; row < tables->shown->len; row++)
            json_array_append_new(
                column, json_count(row_at(stacks, *slot(tables->shown, row))->figures[i]));
        json_object_set_new(columns, stacks->figure_names[i], column);
    }
    return columns;
}

json_t *html_stacks_finish(struct html_stacks *stacks)
{
    g_autoptr(GArray) node_by_path = slots_create();
    g_autoptr(GArray) node_depths = g_array_set_size(slots_create(), 1);
    g_autoptr(GArray) pending = slots_create();
    g_autoptr(GArray) site_numbers = slots_create();
    g_autoptr(GArray) shown = slots_create();
    struct tables tables = {.stacks = stacks,
                            .node_by_path = node_by_path,
                            .node_depths = node_depths,
                            .pending = pending,
                            .site_numbers = site_numbers,
                            .shown = shown,
                            .node_callers = json_pack("[i]", 0),
                            .node_places = json_pack("[i]", 0),
                            .row_nodes = json_array(),
                            .row_frames = json_array(),
                            .row_wrappers = json_array()};
    json_t *counts = show_rows(&tables);
    return json_pack("{so so so so so so so so}", "counts", counts, "places",
                     json_incref(stacks->places), "node_callers", tables.node_callers,
                     "node_places", tables.node_places, "row_nodes", tables.row_nodes, "row_frames",
                     tables.row_frames, "row_wrappers", tables.row_wrappers, "figures",
                     figure_columns(&tables));
}

uint32_t html_stacks_row(const struct html_stacks *stacks, uint32_t handle)
{
    return row_at(stacks, row_at(stacks, handle)->shown_as)->position;
}

uint32_t html_stacks_site(struct html_stacks *stacks, struct site_id id)
{
    if (!id.index)
        return 0;
    const struct site *site = profile_site(stacks->paths->profile, id);
    return html_stacks_place(stacks, headings_find(&stacks->paths->headings, site).place);
}

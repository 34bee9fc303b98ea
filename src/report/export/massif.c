/* The format of Valgrind's Massif: a snapshot for each tick, the peak and the end.
 *
 * The peak and the end have every stack. A tick has only those that it sampled.
 */
#include "analysis/stacks/callers.h"
#include "base/text.h"
#include "profile/ticks.h"
#include "report/scope.h"
#include "report/text/layout.h"

#include <inttypes.h>

/* Massif's own defaults. */
enum { DEEPEST = 30, THRESHOLD_PERCENT = 1 };

struct writer {
    struct layout page;
    FILE *out;
    GArray *strands; /* Of the next snapshot. */
    uint64_t threshold;
    uint32_t snapshot_count;
};

/* A strand starts one step below its heading, so that the first split is by heading. */
static void add_strand(struct writer *writer, const struct site *site, uint64_t bytes)
{
    struct paths *paths = &writer->page.paths;
    if (!bytes || !selection_has_site(&writer->page.options->selection, site))
        return;
    struct heading heading = headings_find(&paths->headings, site);
    struct path_id start =
        paths_callee(paths, paths_find(paths, &heading), places_named(paths->places, "[call]"));
    g_array_append_vals(writer->strands, &(struct strand){start, start, bytes}, 1);
}

/* Readers take "#" for the start of a comment. */
static char *safe_line(const char *text)
{
    return g_strdelimit(text_safe(text), "#", '_');
}

static char *place_label(const struct writer *writer, const struct place *place)
{
    const char *module = profile_module(writer->page.profile, place->module)->path;
    g_autofree char *label =
        place->file ? g_strdup_printf("0x0: %s (%s:%u)", place->name, text_basename(place->file),
                                      place->line)
                    : g_strdup_printf("0x0: %s (in %s)", place->name, module ? module : "???");
    return safe_line(label);
}

/* Recurses no deeper than DEEPEST. */
static void write_tree(struct writer *writer, const struct branch *branch, const char *label,
                       int depth, uint64_t unsampled)
{
    g_autoptr(GArray) callers = callers_split(&writer->page.paths, branch);
    g_autoptr(GPtrArray) large = g_ptr_array_new();
    struct amount small = {0};
    for (uint32_t i = 0; i < callers->len && depth < DEEPEST; i++) {
        struct branch *caller = &g_array_index(callers, struct branch, i);
        if (caller->place && caller->value >= writer->threshold)
            g_ptr_array_add(large, caller);
        else if (caller->place)
            small = (struct amount){small.bytes + caller->value, small.blocks + 1};
    }
    fprintf(writer->out, "%*sn%u: %" PRIu64 " %s\n", depth, "",
            large->len + (small.blocks > 0) + (unsampled > 0), branch->value + unsampled, label);
    for (uint32_t i = 0; i < large->len; i++) {
        const struct branch *caller = large->pdata[i];
        g_autofree char *caller_label = place_label(writer, caller->place);
        write_tree(writer, caller, caller_label, depth + 1, 0);
    }
    if (unsampled)
        fprintf(writer->out, " n0: %" PRIu64 " 0x0: " WINDOW_REST "\n", unsampled);
    if (small.blocks)
        fprintf(writer->out,
                "%*sn0: %" PRIu64 " in %" PRIu64 " %s below massif's threshold (%d.00%%)\n",
                depth + 1, "", small.bytes, small.blocks,
                small.blocks == 1 ? "place," : "places, all", THRESHOLD_PERCENT);
}

/* Consumes the strands. The snapshot is as large as they are, or `least_bytes` if that is more. */
static void write_snapshot(struct writer *writer, uint64_t elapsed_ns, uint64_t least_bytes,
                           const char *kind)
{
    struct branch root = callers_start(&writer->page.paths, (struct strand *)writer->strands->data,
                                       writer->strands->len);
    uint64_t bytes = MAX(root.value, least_bytes);
    fprintf(writer->out,
            "#-----------\nsnapshot=%u\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            writer->snapshot_count++, elapsed_ns / 1000000, bytes, root.count ? kind : "empty");
    writer->threshold = bytes / 100 * THRESHOLD_PERCENT;
    if (root.count)
        write_tree(writer, &root, "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.",
                   0, bytes - root.value);
    g_array_set_size(writer->strands, 0);
}

static void write_tick(struct writer *writer, const struct tick *tick)
{
    const struct profile *profile = writer->page.profile;
    const struct selection *selection = &writer->page.options->selection;
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        add_strand(writer, profile_site(profile, sample->site), sample->live);
    }
    bool whole = !selection->processes && !selection->stacks;
    if (selection->space == SPACE_HEAP)
        write_snapshot(writer, tick->elapsed_ns, whole ? tick->heap : 0, "detailed");
    else if (selection->space == SPACE_MAPPED && whole)
        write_snapshot(writer, tick->elapsed_ns, tick->mapped, "detailed");
}

static void write_peak(struct writer *writer, uint64_t elapsed_ns)
{
    const struct layout *page = &writer->page;
    struct process_id largest = page->totals[page->options->selection.space].largest;
    for (struct site_id id = {1}; id.index < selection_sites(page->selection)->len; id.index++) {
        const struct site *site = selection_site(page->selection, id);
        if (site->process.index == largest.index)
            add_strand(writer, site, site->account.peak);
    }
    write_snapshot(writer, elapsed_ns, 0, "peak");
}

/* Ends that were noticed together go to the parent. */
static struct process_id last_to_end(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct process_id last = {0};
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (selection_has_process(selection, id) &&
            (!last.index || MIN(ticks_end_of(profile, id), selection->window.to_ns ?: UINT64_MAX) >
                                ticks_end_of(profile, last)))
            last = id;
    return last;
}

/* What earlier processes left was never live together, and would end the curve in a jump. */
static void write_end(struct writer *writer, uint64_t elapsed_ns)
{
    const struct profile *profile = writer->page.profile;
    struct process_id last = last_to_end(&writer->page.options->selection);
    for (struct site_id id = {1}; id.index < selection_sites(writer->page.selection)->len;
         id.index++) {
        const struct site *site = selection_site(writer->page.selection, id);
        uint64_t end_ns = profile_process(profile, site->process)->end_ns;
        if (site->process.index == last.index || !end_ns || end_ns > elapsed_ns)
            add_strand(writer, site, site->account.live);
    }
    write_snapshot(writer, elapsed_ns, 0, "detailed");
}

/* For want of the peak's own time, that of the highest tick. */
static uint64_t peak_time(const struct layout *page)
{
    enum space space = page->options->selection.space;
    uint64_t peak_ns = selection_peak_ns(page->selection, page->totals[space].largest);
    if (peak_ns && space == SPACE_HEAP)
        return peak_ns;
    const struct tick *highest = selection_tick(page->selection, 0);
    for (uint32_t i = 1; i < selection_ticks(page->selection)->len; i++) {
        const struct tick *tick = selection_tick(page->selection, i);
        if (space == SPACE_HEAP ? tick->heap > highest->heap : tick->mapped > highest->mapped)
            highest = tick;
    }
    uint64_t seen = space == SPACE_HEAP ? highest->heap : highest->mapped;
    bool came_later = !page->selection->window.to_ns && ticks_stop_early(page->profile) &&
                      page->totals[space].all.peak > seen;
    return came_later ? page->profile->duration_ns : highest->elapsed_ns;
}

void report_massif(const struct report_options *options, FILE *out)
{
    const struct selection *selection = &options->selection;
    const struct profile *profile = selection->profile;
    g_autoptr(GArray) strands = g_array_new(FALSE, FALSE, sizeof(struct strand));
    struct writer writer = {.out = out, .strands = strands};
    layout_init(&writer.page, options, out);
    g_autofree char *command = safe_line(profile->command ? profile->command : "(unknown)");
    g_autofree char *scope = scope_of_selection(&options->selection);
    fprintf(out, "desc: heapledger%s%s%s%s\ncmd: %s\ntime_unit: ms\n",
            profile_is_complete(profile) ? "" : ", partial recording",
            profile->sample_interval ? ", estimated from samples" : "", *scope ? ", " : "", scope,
            command);

    uint64_t peak_ns = peak_time(&writer.page);
    uint64_t end_ns =
        MAX(selection->window.to_ns ? selection->window.to_ns : profile->duration_ns, peak_ns);
    if (!selection->window.from_ns)
        write_snapshot(&writer, 0, 0, "empty");
    uint32_t tick = 1;
    for (; tick < selection_ticks(selection)->len &&
           selection_tick(selection, tick)->elapsed_ns < peak_ns;
         tick++)
        write_tick(&writer, selection_tick(selection, tick));
    write_peak(&writer, peak_ns);
    for (; tick < selection_ticks(selection)->len &&
           selection_tick(selection, tick)->elapsed_ns < end_ns;
         tick++)
        write_tick(&writer, selection_tick(selection, tick));
    write_end(&writer, end_ns);
    layout_deinit(&writer.page);
}

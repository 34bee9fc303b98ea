#include "cli/options/query.h"

#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "cli/load.h"
#include "formats/input.h"
#include "profile/leaks.h"
#include "supervisor/attach/running.h"
#include "supervisor/resident/rss_schedule.h"

const char *const query_color_names[] = {"auto", "always", "never", NULL};

static bool check_count(const struct query *query, const struct query_command *command,
                        const char *name)
{
    size_t count = command->recording_count, given = g_strv_length(query->recordings);
    if (given > count)
        return error_set(query->error, "%s reads %s, but got '%s' too; see heapledger %s --help",
                         name, count == 1 ? "one recording" : "two recordings",
                         query->recordings[count], name);
    return given == count ||
           error_set(query->error, "%s needs %s, as in: heapledger %s %s", name,
                     count == 1 ? "a recording" : "two recordings", name, command->example);
}

static bool spare_recordings(const struct query *query)
{
    const char *output = query->output.path;
    for (size_t i = 0; output && query->recordings[i]; i++)
        if (input_includes(query->recordings[i], output))
            return error_set(query->error, "%s: is the recording itself; choose another -o",
                             output);
    return !output || !g_str_has_suffix(output, ".heap") ||
           error_set(query->error, "%s: .heap is for recordings; choose another -o", output);
}

static bool check_metric(const struct query *query)
{
    static const struct {
        const char *time, *space;
    } reasons[] = {
        [NEEDS_HISTOGRAMS] = {"lifetimes are sampled over the whole run",
                              "only the heap's blocks are sampled"},
        [NEEDS_PAGES] = {"pages are measured at two moments; choose one with --moment peak or end",
                         "only the heap's pages are measured"},
        [NEEDS_SCAN] = {"a scan does not know when a block was lost",
                        "only the heap is scanned for leaks"}};
    const char *name = metric_names[query->options.metric];
    enum metric metric = query->options.metric;
    enum evidence needed = metric_needs_pages(metric) ? NEEDS_PAGES : metric_needs(metric);
    if (query->moment_chosen && needed != NEEDS_PAGES)
        return error_set(query->error, "--moment goes with --metric pinned or --metric untouched");
    if (needed <= NEEDS_CALLS)
        return true;
    if (time_options_given(&query->times))
        return error_set(query->error, "--metric %s takes no --from or --to: %s", name,
                         reasons[needed].time);
    return query->options.selection.space == SPACE_HEAP ||
           error_set(query->error, "--metric %s takes no --mapped or --pools: %s", name,
                     reasons[needed].space);
}

static bool settle_types(struct query *query)
{
    struct report_options *options = &query->options;
    if (options->by != BY_TYPE)
        return true;
    if (options->metric_chosen && options->metric != METRIC_LIVE &&
        options->metric != METRIC_LEAKED)
        return error_set(query->error,
                         "--by type knows only the blocks that a scan saw; use --metric live or "
                         "--metric leaked, not --metric %s",
                         metric_names[options->metric]);
    if (time_options_given(&query->times) || options->selection.space != SPACE_HEAP ||
        options->growth || options->resident)
        return error_set(query->error,
                         "--by type is about the heap at the moment of a scan; leave out %s",
                         options->growth || options->resident     ? "--growth and --rss"
                         : options->selection.space != SPACE_HEAP ? "--mapped and --pools"
                                                                  : "--from and --to");
    options->metric = options->metric_chosen ? options->metric : METRIC_LIVE;
    options->metric_chosen = true;
    return true;
}

bool query_parse(struct query *query, const struct query_command *command, int argc, char **argv,
                 struct error *error)
{
    query->error = error;
    query->output.format = -1;
    symbol_options_add(&query->arguments, &query->symbols, true);
    if (!arguments_parse(&query->arguments, command->usage, argc, argv, error))
        return false;
    query->recordings = query->arguments.operands;
    if (!check_count(query, command, argv[0]))
        return false;
    if (g_strcmp0(query->output.path, "-") == 0)
        query->output.path = NULL;
    if (!settle_types(query) || !check_metric(query))
        return false;
    /* A log has one process, so the first --pid also says which one to ask. */
    if (query->processes.pids)
        running_parse_pid(query->processes.pids[0], &query->symbols.live_pid);
    return destination_settle_format(&query->output, command->formats, error) &&
           spare_recordings(query);
}

void query_deinit(struct query *query)
{
    g_free(query->options.wrappers);
    g_free(query->options.filters);
    g_free(query->processes.pids);
    g_free(query->processes.names);
    suppressions_deinit(&query->suppressions);
    symbol_options_deinit(&query->symbols);
    g_free(query->output.made_path);
}

/* A file whose name is a number comes before the process of that id. */
static bool load_named(struct profile *profile, const struct query *query, const char *name)
{
    uint32_t pid = 0;
    if (!running_parse_pid(name, &pid) || g_file_test(name, G_FILE_TEST_EXISTS))
        return load_recording(profile, name, &query->symbols, query->error);
    CLEANUP(running_deinit) struct running running = {0};
    if (!running_init(&running, pid, query->error))
        return false;
    if (query->wants_pages || metric_needs_pages(query->options.metric))
        rss_schedule_request(running.folder, running.ledger);
    struct symbolizer_options symbols = running_symbols(&running, query->symbols);
    return load_recording(profile, running.folder, &symbols, query->error);
}

static bool check_inspection(const struct query *query, const struct profile *profile,
                             const char *recording)
{
    const struct report_options *options = &query->options;
    if (options->growth || time_options_given(&query->times))
        return error_set(query->error,
                         "%s: an inspection is of one moment, so it takes no --growth, --from or "
                         "--to; inspect again later, and diff the two",
                         recording);
    if (options->by == BY_FILE || options->by == BY_MODULE || options->by == BY_THREAD)
        return error_set(
            query->error,
            "%s: an inspection does not know who allocated a block, so it takes no --by %s",
            recording, grouping_names[options->by]);
    if (options->selection.space != SPACE_HEAP)
        return error_set(query->error, "%s: an inspection knows no mappings or pools", recording);
    if (options->metric_chosen &&
        !selection_has_metric(&(struct selection){.profile = profile}, options->metric))
        return error_set(query->error, "%s: an inspection %s", recording,
                         metric_needs_pages(options->metric)
                             ? "measures pages only in a live process, whose whole heap it can walk"
                             : "is of one moment, so it knows no peak, calls or lifetimes; use "
                               "--metric live, or record with heapledger run or attach");
    return true;
}

/* Fails unless the metric is known at the chosen moment, to which it narrows the profile. */
static bool settle_evidence(const struct query *query, struct loaded *loaded, const char *recording)
{
    enum metric metric = loaded->metric;
    if (query->options.by == BY_TYPE && leaks_total(&loaded->selection).coverage == COVERAGE_NONE)
        return error_set(query->error,
                         "%s: --by type needs a scan, and %s none. Record with --leaks and let the "
                         "program exit, or use heapledger leaks PID while it runs",
                         recording,
                         profile_has_scan(&loaded->profile) ? "the chosen processes have"
                                                            : "the recording has");
    if (!selection_has_metric(&(struct selection){.profile = &loaded->profile}, metric))
        return error_set(query->error, "%s: the recording has no %s", recording,
                         evidence_lack(metric_needs(metric)));
    if (!selection_has_metric(&loaded->selection, metric))
        return error_set(query->error,
                         "%s: --metric %s was measured only in other processes than those chosen",
                         recording, metric_names[metric]);
    if (query->moment_chosen)
        waste_keep_moment(&loaded->profile, query->moment);
    return selection_has_metric(&loaded->selection, metric) ||
           error_set(query->error, "%s: pages were not measured at the %s; leave out --moment",
                     recording, waste_moment_names[query->moment]);
}

bool loaded_init(struct loaded *loaded, const struct query *query, const char *recording)
{
    const struct report_options *options = &query->options;
    struct profile *profile = &loaded->profile;
    profile_init(profile);
    if (!load_named(profile, query, recording))
        return false;
    bool is_inspection = profile_is_inspection(profile);
    if (is_inspection && !check_inspection(query, profile, recording))
        return false;
    loaded->metric =
        is_inspection && options->metric == METRIC_PEAK ? METRIC_LIVE : options->metric;
    suppressions_apply(&query->suppressions, profile);
    bool *processes = NULL;
    struct error cause;
    bool chosen = process_choice_apply(&query->processes, profile, &processes, &cause);
    loaded->selection = (struct selection){
        profile, options->selection.space, processes,
        .stacks = options->filters ? patterns_filter_stacks(profile, options->filters) : NULL};
    if (!chosen)
        return error_set(query->error, "%s: %s", recording, cause.message);
    return settle_evidence(query, loaded, recording) &&
           time_options_apply(&query->times, &loaded->selection, recording, query->error);
}

void loaded_deinit(struct loaded *loaded)
{
    window_deinit(&loaded->selection.window);
    profile_deinit(&loaded->profile);
    g_free((bool *)loaded->selection.processes);
    g_free((bool *)loaded->selection.stacks);
}

#include "formats/ledger/summary.h"

#include "base/copy.h"
#include "base/pair_index.h"
#include "formats/ledger/notes.h"
#include "profile/leaks.h"
#include "profile/resident.h"
#include "profile/totals.h"

#include <string.h>

enum {
    MOST_PROGRAMS = 4096,
    MOST_NOTES = 4096,
    MOST_LEAKS = 1 << 18,
    MOST_WHOLE_SITES = 1 << 18,
    MOST_WHOLE_STACKS = 1 << 21,
    MOST_CUT_SITES = 1 << 16,
    CUT_FRAMES = 8,
};

struct group {
    struct process_id process;
    uint64_t peaks[SPACE_COUNT];
    /* Of the profile being added: the process that has raised each peak, or none. */
    struct process_id raisers[SPACE_COUNT];
    uint32_t scan, resident;
    bool has_bad_free, lacks_exit_measure;
};

/* One profile's ids in the summary. */
struct addition {
    struct summary *summary;
    struct profile *into;
    const struct profile *from;
    struct group **groups;
    uint32_t *frames, *stacks, *sites;
    uint32_t *path, *sources; /* Room for the deepest stack. */
};

struct site_key {
    const char *thread, *call;
    uint32_t process, stack, space, main_thread;
};

static guint site_hash(gconstpointer data)
{
    const struct site_key *key = data;
    return pair_hash(pair_key(key->process, key->stack)) + g_direct_hash(key->thread) * 31 +
           g_direct_hash(key->call);
}

static gboolean site_equal(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(struct site_key)) == 0;
}

void summary_init(struct summary *summary, struct stack_merger *merger, bool is_bounded)
{
    *summary = (struct summary){merger,
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                g_hash_table_new_full(site_hash, site_equal, g_free, NULL),
                                pair_index_create(),
                                pair_index_create(),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                is_bounded};
}

void summary_deinit(struct summary *summary)
{
    GHashTable *tables[] = {summary->groups, summary->sites, summary->leaks,
                            summary->possible_holds, summary->notes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_clear_pointer(&tables[i], g_hash_table_unref);
    *summary = (struct summary){0};
}

static bool is_full(const struct summary *summary, size_t count, size_t limit)
{
    return summary->is_bounded && count >= limit;
}

/* It holds all that a gate or --process may tell processes apart by. */
static char *key_of(const struct process *process, const struct scan *scan)
{
    g_auto(GStrv) words = NULL;
    bool has_words = process->command && g_shell_parse_argv(process->command, NULL, &words, NULL);
    return g_strdup_printf(
        "%d %d %u %d %d %d %u\n%s\n%s\n%s\n%s", process->origin, process->ending,
        process->ending_code, process->skipped, process->attached, scan ? 1 + scan->at_exit : 0,
        scan ? scan->gaps : 0, process->executable ?: "", has_words ? words[0] : "",
        process->allocator ?: "", scan && scan->suppressions ? scan->suppressions : "");
}

/* Clears the process's names if there is no room for them. */
static struct group *find_group(struct addition *addition, struct process *process,
                                const struct scan *scan)
{
    GHashTable *groups = addition->summary->groups;
    g_autofree char *key = key_of(process, scan);
    if (!g_hash_table_contains(groups, key) &&
        is_full(addition->summary, g_hash_table_size(groups), MOST_PROGRAMS)) {
        process->executable = process->command = process->allocator = process->built_in = NULL;
        g_free(key);
        key = key_of(process, scan);
    }
    struct group *group = g_hash_table_lookup(groups, key);
    if (group)
        return group;
    struct profile *into = addition->into;
    struct process first = {.parent = {into->processes->len > 1},
                            .origin = process->origin,
                            .executable = profile_intern(into, process->executable),
                            .allocator = profile_intern(into, process->allocator),
                            .built_in = profile_intern(into, process->built_in),
                            .ending = process->ending,
                            .ending_code = process->ending_code,
                            .start_ns = process->start_ns,
                            .attached = process->attached,
                            .skipped = process->skipped};
    group = copy_of(&(struct group){.process = profile_add_process(into, first)}, sizeof *group);
    g_hash_table_insert(groups, g_steal_pointer(&key), group);
    return group;
}

static void add_scan(struct profile *into, struct group *group, struct scan scan)
{
    if (group->scan) {
        amount_add(&profile_scan(into, group->scan)->reachable, scan.reachable);
        return;
    }
    scan.process = group->process;
    scan.suppressions = profile_intern(into, scan.suppressions);
    scan.unloaded = profile_intern(into, scan.unloaded);
    group->scan = profile_add_scan(into, scan);
}

static void add_resident(struct profile *into, struct group *group, struct resident_pair pair)
{
    group->lacks_exit_measure |= !pair.end || !pair.end->at_exit;
    if (pair.end && !group->resident)
        group->resident = profile_add_resident(into, (struct resident){0});
    struct resident *kept = profile_resident(into, group->resident);
    if (pair.end && MAX(pair.end->high_water, resident_total(pair.peak)) > kept->high_water) {
        *kept = *pair.peak;
        kept->process = group->process;
        kept->high_water = MAX(pair.end->high_water, resident_total(pair.peak));
    }
    if (group->resident)
        kept->at_exit = !group->lacks_exit_measure;
}

static void add_process(struct profile *into, struct group *group, const struct process *process,
                        struct process_id id, const struct totals *totals)
{
    struct process *sum = profile_process(into, group->process);
    for (int space = 0; space < SPACE_COUNT; space++) {
        if (sum->summed && totals[space].by_process[id.index].peak <= group->peaks[space])
            continue;
        group->peaks[space] = totals[space].by_process[id.index].peak;
        group->raisers[space] = id;
    }
    if (group->raisers[SPACE_HEAP].index == id.index) {
        sum->pid = process->pid;
        sum->command = profile_intern(into, process->command);
        sum->peak_ns = process->peak_ns;
        sum->peak_margin = process->peak_margin;
    }
    sum->start_ns = MIN(sum->start_ns, process->start_ns);
    sum->end_ns = MAX(sum->end_ns, process->end_ns);
    sum->threads += process->threads;
    sum->summed += process_weight(process);
}

static void add_processes(struct addition *addition, const bool *chosen)
{
    const struct profile *from = addition->from;
    const struct selection all = {.profile = from};
    g_autofree const struct scan **scans = g_new0(const struct scan *, from->processes->len);
    for (uint32_t i = 1; i < from->scans->len; i++)
        scans[profile_scan(from, i)->process.index] = profile_scan(from, i);
    g_autofree struct resident_pair *residents = resident_by_process(&all);
    struct totals totals[SPACE_COUNT];
    totals_init(totals, &all);
    for (struct process_id id = {1}; id.index < from->processes->len; id.index++) {
        if (chosen && !chosen[id.index])
            continue;
        struct process process = *profile_process(from, id);
        struct group *group = find_group(addition, &process, scans[id.index]);
        addition->groups[id.index] = group;
        add_process(addition->into, group, &process, id, totals);
        add_resident(addition->into, group, residents[id.index]);
        if (scans[id.index])
            add_scan(addition->into, group, *scans[id.index]);
    }
    totals_deinit(totals);
}

/* Keeps the innermost `kept` frames. */
static struct stack_id copy_stack(struct addition *addition, struct stack_id stack, uint32_t kept)
{
    struct stack_merger *merger = addition->summary->merger;
    size_t first = PROFILE_MAX_DEPTH + 1, end = first;
    bool is_whole = kept == LEDGER_WHOLE;
    for (; stack.index && kept && !(is_whole && addition->stacks[stack.index]); kept--) {
        struct frame_id frame = profile_stack(addition->from, stack)->frame;
        addition->sources[--first] = stack.index;
        addition->path[first] = addition->frames[frame.index];
        stack = profile_stack(addition->from, stack)->caller;
    }
    struct stack_id known = {is_whole ? addition->stacks[stack.index] : 0};
    if (!is_whole && stack.index)
        addition->path[--first] = stack_merger_cut_marker(merger);
    stack_merger_add_path(merger, known, addition->path + first, end - first);
    for (size_t i = first; is_whole && i < end; i++)
        addition->stacks[addition->sources[i]] = addition->path[i];
    return first < end ? (struct stack_id){addition->path[end - 1]} : known;
}

/* The id is UINT32_MAX if the summary lacks the stack. No whole copy may follow. */
static struct stack_id find_stack(struct addition *addition, struct stack_id stack)
{
    struct stack_merger *merger = addition->summary->merger;
    size_t count = 0;
    for (; stack.index && !addition->stacks[stack.index];
         stack = profile_stack(addition->from, stack)->caller)
        addition->sources[count++] = stack.index;
    struct stack_id found = {addition->stacks[stack.index]};
    const GArray *table = addition->into->stacks;
    while (count--) {
        stack.index = addition->sources[count];
        struct frame_id frame = {
            addition->frames[profile_stack(addition->from, stack)->frame.index]};
        if (found.index != UINT32_MAX)
            found.index = stack_index_find(&merger->stacks, (const struct stack *)table->data,
                                           table->len, (struct stack){found, frame})
                              ?: UINT32_MAX;
        addition->stacks[stack.index] = found.index;
    }
    return found;
}

static void add_note(struct addition *addition, const struct note *note)
{
    const struct group *group = addition->groups[note->process.index];
    if (!group)
        return;
    /* A text may have figures in it. Past the limit, a process keeps one of either weight. */
    GHashTable *notes = addition->summary->notes;
    bool has_room = !is_full(addition->summary, g_hash_table_size(notes), MOST_NOTES);
    if (g_hash_table_add(notes, g_strdup_printf("%u %d %s", group->process.index, note->partial,
                                                has_room ? note->text : "")))
        profile_note(addition->into, group->process, note->partial, "%s", note->text)->kind =
            note->kind;
}

static uint32_t find_site(const struct addition *addition, struct site_key key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(addition->summary->sites, &key));
}

static uint32_t kept_frames(const struct addition *addition)
{
    const struct summary *summary = addition->summary;
    guint sites = g_hash_table_size(summary->sites);
    if (is_full(summary, sites, MOST_WHOLE_SITES + MOST_CUT_SITES))
        return 0;
    return is_full(summary, sites, MOST_WHOLE_SITES) ||
                   is_full(summary, addition->into->stacks->len, MOST_WHOLE_STACKS)
               ? CUT_FRAMES
               : LEDGER_WHOLE;
}

static uint32_t intern_site(struct addition *addition, struct group *group, const struct site *site)
{
    struct profile *into = addition->into;
    uint32_t kept = kept_frames(addition);
    struct site_key key = {profile_intern(into, site->thread), profile_intern(into, site->call),
                           group->process.index, .space = site->space,
                           .main_thread = site->main_thread};
    key.stack = kept == LEDGER_WHOLE ? copy_stack(addition, site->stack, kept).index
                                     : find_stack(addition, site->stack).index;
    uint32_t id = find_site(addition, key);
    if (!id && kept != LEDGER_WHOLE) {
        key.stack = copy_stack(addition, site->stack, kept).index;
        key.thread = kept ? key.thread : profile_intern(into, OTHER_THREADS);
        id = find_site(addition, key);
        if (!id)
            add_note(addition, &(struct note){site->process, .text = LEDGER_CUT_NOTE});
    }
    if (id)
        return id;
    struct site sum = {group->process,    {key.stack}, key.thread, key.call,
                       site->main_thread, site->space, {0}};
    id = profile_add_site(into, sum).index;
    g_hash_table_insert(addition->summary->sites, copy_of(&key, sizeof key), GUINT_TO_POINTER(id));
    return id;
}

static void forget_lower_peaks(struct addition *addition)
{
    struct profile *into = addition->into;
    g_autofree struct group **by_process = g_new0(struct group *, into->processes->len);
    for (uint32_t i = 1; i < addition->from->processes->len; i++)
        if (addition->groups[i])
            by_process[addition->groups[i]->process.index] = addition->groups[i];
    for (struct site_id id = {1}; id.index < into->sites->len; id.index++) {
        struct site *site = profile_site(into, id);
        const struct group *group = by_process[site->process.index];
        if (group && group->raisers[site->space].index)
            site->account.peak = site->account.peak_blocks = 0;
    }
}

static void add_sites(struct addition *addition)
{
    const struct profile *from = addition->from;
    forget_lower_peaks(addition);
    for (struct site_id id = {1}; id.index < from->sites->len; id.index++) {
        const struct site *site = profile_site(from, id);
        struct group *group = addition->groups[site->process.index];
        if (!group)
            continue;
        struct account account = site->account;
        if (group->raisers[site->space].index != site->process.index)
            account.peak = account.peak_blocks = 0;
        struct site_id sum = {addition->sites[id.index] = intern_site(addition, group, site)};
        account_add(&profile_site(addition->into, sum)->account, &account);
    }
    for (uint32_t i = 1; i < from->processes->len; i++)
        if (addition->groups[i])
            memset(addition->groups[i]->raisers, 0, sizeof addition->groups[i]->raisers);
}

static void add_leak(struct addition *addition, const struct leak *leak)
{
    GHashTable *leaks = addition->summary->leaks;
    struct site_id site = {addition->sites[leak->site.index]},
                   through = {addition->sites[leak->through.index]};
    if (!site.index)
        return;
    /* They are still indirect, and no pattern hides them that would not have. */
    if (through.index && !pair_index_get(leaks, site.index, through.index) &&
        is_full(addition->summary, g_hash_table_size(leaks), MOST_LEAKS))
        through = site;
    uint32_t row = pair_index_get(leaks, site.index, through.index)
                       ?: profile_add_leak(addition->into, (struct leak){site, .through = through});
    pair_index_put(leaks, site.index, through.index, row);
    amount_add(&profile_leak(addition->into, row)->amount, leak->amount);
}

static void add_possible_hold(struct addition *addition, const struct possible_hold *hold)
{
    GHashTable *holds = addition->summary->possible_holds;
    struct possible_hold sum = {{addition->sites[hold->site.index]}, .reason = hold->reason};
    if (!sum.site.index)
        return;
    uint32_t row = pair_index_get(holds, sum.site.index, sum.reason)
                       ?: profile_add_possible_hold(addition->into, sum);
    pair_index_put(holds, sum.site.index, sum.reason, row);
    amount_add(&profile_possible_hold(addition->into, row)->amount, hold->amount);
}

static void add_bad_free(struct addition *addition, struct bad_free bad)
{
    struct group *group = addition->groups[bad.process.index];
    if (!group || group->has_bad_free)
        return;
    group->has_bad_free = true;
    bad.process = group->process;
    /* Unlike a whole one, this copy does not go by what find_stack() has left. */
    bad.stack = copy_stack(addition, bad.stack, PROFILE_MAX_DEPTH);
    bad.origin = copy_stack(addition, bad.origin, PROFILE_MAX_DEPTH);
    profile_add_bad_free(addition->into, bad);
}

void summary_add(struct summary *summary, const struct profile *from, const bool *chosen)
{
    g_autofree struct group **groups = g_new0(struct group *, from->processes->len);
    g_autofree uint32_t *frames = g_new0(uint32_t, from->frames->len);
    g_autofree uint32_t *stacks = g_new0(uint32_t, from->stacks->len);
    g_autofree uint32_t *sites = g_new0(uint32_t, from->sites->len);
    g_autofree uint32_t *path = g_new(uint32_t, PROFILE_MAX_DEPTH + 1);
    g_autofree uint32_t *sources = g_new(uint32_t, PROFILE_MAX_DEPTH + 1);
    struct addition addition = {
        summary, summary->merger->profile, from, groups, frames, stacks, sites, path, sources};
    bool may_add = !is_full(summary, addition.into->frames->len, MOST_WHOLE_SITES);
    for (struct frame_id id = {1}; id.index < from->frames->len; id.index++)
        frames[id.index] = stack_merger_copy_frame(summary->merger, from, id, may_add);
    add_processes(&addition, chosen);
    add_sites(&addition);
    for (uint32_t i = 1; i < from->leaks->len; i++)
        add_leak(&addition, profile_leak(from, i));
    for (uint32_t i = 1; i < from->possible_holds->len; i++)
        add_possible_hold(&addition, profile_possible_hold(from, i));
    for (uint32_t i = 1; i < from->notes->len; i++)
        add_note(&addition, &g_array_index(from->notes, struct note, i));
    for (uint32_t i = 1; i < from->bad_frees->len; i++)
        add_bad_free(&addition, *profile_bad_free(from, i));
}

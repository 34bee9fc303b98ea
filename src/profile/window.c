#include "profile/window.h"

#include "base/units.h"
#include "profile/ticks.h"

struct window {
    struct profile *profile;
    uint32_t first, last; /* Ticks. The placeholder, tick zero, stands for the very start. */
    uint64_t from_ns, to_ns;
    struct process_id *owners; /* By tick. */
    struct process_id several; /* Stands for processes that cannot be told apart. */
    struct stack_id rest_stack;
    GHashTable *rest_sites;
    GArray *accounts; /* By site id: the new ones. */
    bool has_remains; /* Some of what is live is of a process that has ended. */
};

static struct account *account_of(const struct window *window, struct site_id site)
{
    return &g_array_index(window->accounts, struct account, site.index);
}

static struct stack_id add_rest_stack(struct profile *profile)
{
    struct location location = {.function = profile_intern(profile, WINDOW_REST)};
    struct frame frame = {.first_location = profile_add_location(profile, location),
                          .location_count = 1};
    return profile_add_stack(profile, (struct stack){.frame = profile_add_frame(profile, frame)});
}

static struct account *rest_of(struct window *window, struct process_id owner, enum space space)
{
    struct profile *profile = window->profile;
    if (!owner.index && !window->several.index)
        window->several = profile_add_process(
            profile,
            (struct process){.parent = {1}, .command = profile_intern(profile, "[several]")});
    owner = owner.index ? owner : window->several;
    gpointer key = GSIZE_TO_POINTER((size_t)owner.index * SPACE_COUNT + space);
    struct site_id site = {GPOINTER_TO_UINT(g_hash_table_lookup(window->rest_sites, key))};
    if (!site.index) {
        site = profile_add_site(profile, (struct site){.process = owner,
                                                       .stack = window->rest_stack,
                                                       .call = profile_intern(profile, WINDOW_REST),
                                                       .space = space});
        g_hash_table_insert(window->rest_sites, key, GUINT_TO_POINTER(site.index));
        g_array_set_size(window->accounts, profile->sites->len);
    }
    return account_of(window, site);
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

static uint64_t unsampled_at(const struct profile *profile, const struct tick *tick)
{
    uint64_t rest = tick->heap;
    for (uint32_t i = 0; i < tick->sample_count; i++)
        rest = less(rest, profile_sample(profile, tick->first_sample + i)->live);
    return rest;
}

static bool reaches_end(const struct window *window)
{
    return window->last + 1 == window->profile->ticks->len && !ticks_stop_early(window->profile);
}

/* A process that ended within the stretch counts with what it had then, as in any report. */
static void book_live(struct window *window)
{
    const struct profile *profile = window->profile;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        uint64_t end_ns = ticks_end_of(profile, site->process);
        if (end_ns <= window->from_ns || end_ns > window->to_ns)
            continue;
        account_of(window, id)->live = site->account.live;
        window->has_remains |= site->account.live && !reaches_end(window);
    }
    if (reaches_end(window))
        return;
    const struct tick *tick = profile_tick(profile, window->last);
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        account_of(window, sample->site)->live = sample->live;
    }
    if (unsampled_at(profile, tick))
        rest_of(window, window->owners[window->last], SPACE_HEAP)->live =
            unsampled_at(profile, tick);
    if (tick->mapped)
        rest_of(window, window->owners[window->last], SPACE_MAPPED)->live = tick->mapped;
}

struct summit {
    uint32_t tick, summed_tick;
    uint64_t height, sum;
    bool exact; /* The process's own peak lies in the stretch. */
};

static void climb(struct summit *summit, uint32_t tick, uint64_t bytes)
{
    summit->sum = (summit->summed_tick == tick ? summit->sum : 0) + bytes;
    summit->summed_tick = tick;
    if (!summit->exact && summit->sum > summit->height) {
        summit->height = summit->sum;
        summit->tick = tick;
    }
}

/* By process id. */
static struct summit *find_summits(const struct window *window, uint32_t process_count)
{
    const struct profile *profile = window->profile;
    struct summit *summits = g_new0(struct summit, process_count);
    for (struct process_id id = {1}; id.index < process_count; id.index++) {
        uint64_t peak_ns = profile_process(profile, id)->peak_ns;
        summits[id.index].exact = peak_ns > window->from_ns && peak_ns <= window->to_ns;
    }
    for (uint32_t index = window->first; index <= window->last; index++) {
        const struct tick *tick = profile_tick(profile, index);
        for (uint32_t i = 0; i < tick->sample_count; i++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + i);
            climb(&summits[profile_site(profile, sample->site)->process.index], index,
                  sample->live);
        }
        climb(&summits[window->owners[index].index], index, unsampled_at(profile, tick));
    }
    return summits;
}

static void book_peaks_of_tick(struct window *window, const struct summit *summits, uint32_t index)
{
    const struct profile *profile = window->profile;
    const struct tick *tick = profile_tick(profile, index);
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        if (summits[profile_site(profile, sample->site)->process.index].tick == index)
            account_of(window, sample->site)->peak = sample->live;
    }
    struct process_id owner = window->owners[index];
    if (owner.index && summits[owner.index].tick == index && unsampled_at(profile, tick))
        rest_of(window, owner, SPACE_HEAP)->peak = unsampled_at(profile, tick);
    if (tick->mapped) {
        struct account *mapped = rest_of(window, owner, SPACE_MAPPED);
        mapped->peak = MAX(mapped->peak, tick->mapped);
    }
}

/* Returns whether any peak is only the highest that a tick saw. */
static bool book_peaks(struct window *window)
{
    const struct profile *profile = window->profile;
    uint32_t process_count = profile->processes->len;
    g_autofree struct summit *summits = find_summits(window, process_count);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (site->space == SPACE_HEAP && summits[site->process.index].exact)
            account_of(window, id)->peak = site->account.peak;
    }
    for (uint32_t index = window->first; index <= window->last; index++)
        book_peaks_of_tick(window, summits, index);

    bool sampled = false;
    for (struct process_id id = {1}; id.index < process_count; id.index++) {
        struct process *process = profile_process(profile, id);
        if (summits[id.index].exact)
            continue;
        process->peak_ns = profile_tick(profile, summits[id.index].tick)->elapsed_ns;
        process->peak_margin = 0;
        sampled |=
            process->start_ns <= window->to_ns && ticks_end_of(profile, id) > window->from_ns;
    }
    return sampled;
}

/* The lowest and the highest of a site's counts that are known within the stretch. */
struct progress {
    struct activity low, high;
    bool known;
};

/* A block is found to be temporary only when it is freed, which may be a tick later. */
static bool comes_before(struct activity a, struct activity b)
{
    return a.allocations != b.allocations ? a.allocations < b.allocations
                                          : a.temporary < b.temporary;
}

static void note_progress(const struct window *window, struct progress *progress, uint64_t time_ns,
                          struct activity counts)
{
    if (time_ns < window->from_ns || time_ns > window->to_ns)
        return;
    if (!progress->known || comes_before(counts, progress->low))
        progress->low = counts;
    if (!progress->known || comes_before(progress->high, counts))
        progress->high = counts;
    progress->known = true;
}

static void set_counts(struct account *account, const struct progress *progress)
{
    account->allocations = progress->high.allocations - progress->low.allocations;
    account->allocated = less(progress->high.allocated, progress->low.allocated);
    account->temporary =
        MIN(less(progress->high.temporary, progress->low.temporary), account->allocations);
}

/* By site id; entry zero is for all of them. */
static struct progress *find_progress(const struct window *window)
{
    const struct profile *profile = window->profile;
    struct progress *all = g_new0(struct progress, profile->sites->len);
    note_progress(window, &all[0], 0, (struct activity){0});
    for (uint32_t i = 1; i < profile->activities->len; i++) {
        struct activity activity = *profile_activity(profile, i);
        /* What had not begun by a later tick had not begun at the start either. */
        uint64_t time_ns = profile_tick(profile, activity.tick)->elapsed_ns;
        note_progress(window, &all[activity.site.index],
                      activity.allocations ? time_ns : MIN(time_ns, window->to_ns), activity);
    }
    for (uint32_t tick = window->first; tick <= window->last && profile->activities->len == 1;
         tick++)
        note_progress(window, &all[0], profile_tick(profile, tick)->elapsed_ns,
                      (struct activity){.allocations = profile_tick(profile, tick)->allocations});
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        note_progress(window, &all[id.index], profile_process(profile, site->process)->start_ns,
                      (struct activity){0});
        note_progress(window, &all[id.index], ticks_end_of(profile, site->process),
                      (struct activity){.allocations = site->account.allocations,
                                        .allocated = site->account.allocated,
                                        .temporary = site->account.temporary});
    }
    return all;
}

static void book_counts(struct window *window)
{
    const struct profile *profile = window->profile;
    g_autofree struct progress *all = find_progress(window);
    struct account rest = {0};
    set_counts(&rest, &all[0]);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        struct account *account = account_of(window, id);
        if (profile_site(profile, id)->space != SPACE_HEAP)
            continue;
        set_counts(account, &all[id.index]);
        rest.allocations = less(rest.allocations, account->allocations);
        rest.allocated = less(rest.allocated, account->allocated);
        rest.temporary = less(rest.temporary, account->temporary);
    }
    struct process_id owner = window->owners[window->last];
    for (uint32_t tick = window->first + 1; tick < window->last; tick++)
        if (window->owners[tick].index != owner.index)
            owner.index = 0;
    if (!rest.allocations)
        return;
    struct account *account = rest_of(window, owner, SPACE_HEAP);
    account->allocations = rest.allocations;
    account->allocated = rest.allocated;
    account->temporary = MIN(rest.temporary, rest.allocations);
}

static void drop_other_ticks(const struct window *window)
{
    struct profile *profile = window->profile;
    profile->tick_window = (struct time_window){window->from_ns, window->to_ns};
    g_array_set_size(profile->ticks, window->last + 1);
    if (window->first > 0) {
        g_array_remove_range(profile->ticks, 1, window->first - 1);
        profile_tick(profile, 1)->heap_high = profile_tick(profile, 1)->heap;
    }
}

static void drop_what_is_outside(const struct window *window)
{
    struct profile *profile = window->profile;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        profile_site(profile, id)->account = *account_of(window, id);
    uint32_t kept = 1;
    for (uint32_t i = 1; i < profile->residents->len; i++) {
        struct resident resident = *profile_resident(profile, i);
        if (resident.elapsed_ns >= window->from_ns && resident.elapsed_ns <= window->to_ns)
            *profile_resident(profile, kept++) = resident;
    }
    g_array_set_size(profile->residents, kept);
    drop_other_ticks(window);
    GArray *emptied[] = {profile->activities, profile->scans, profile->leaks,
                         profile->possible_holds, profile->holders};
    for (size_t i = 0; i < G_N_ELEMENTS(emptied); i++)
        g_array_set_size(emptied[i], 1);
}

static void narrow_only_timeline(const struct window *window)
{
    drop_other_ticks(window);
    profile_note(
        window->profile, (struct process_id){0}, false,
        "Growth is judged from %s to %s. The other figures are the whole run's: a scan does "
        "not know when a block was lost.",
        window->first ? units_duration(window->from_ns).text : "the start",
        units_duration(window->to_ns).text);
}

static void explain(const struct window *window, bool sampled_peak)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "This is only the time from %s to %s, without counts of live blocks.",
                    window->first ? units_duration(window->from_ns).text : "the start",
                    units_duration(window->to_ns).text);
    if (sampled_peak)
        g_string_append_printf(text, " The peak is the highest that a tick saw%s.",
                               window->several.index ? " in a process's sampled stacks" : "");
    if (window->has_remains)
        g_string_append(text, " What a process left when it ended in this time counts as live.");
    if (g_hash_table_size(window->rest_sites))
        g_string_append(text, " " WINDOW_REST " holds what the ticks did not attribute.");
    profile_note(window->profile, (struct process_id){0}, false, "%s", text->str);
}

static void choose_ticks(struct window *window, uint64_t from_ns, uint64_t to_ns)
{
    const struct profile *profile = window->profile;
    uint32_t first = ticks_nearest(profile, from_ns), last = ticks_nearest(profile, to_ns);
    /* Ends that share their nearest tick move outwards, so that the stretch holds them. */
    if (first == last) {
        uint64_t shared_ns = profile_tick(profile, first)->elapsed_ns;
        first -= shared_ns > from_ns;
        last += shared_ns < to_ns;
    }
    window->first = MIN(first, profile->ticks->len - 2);
    window->last = CLAMP(last, window->first + 1, profile->ticks->len - 1);
    window->from_ns = profile_tick(profile, window->first)->elapsed_ns;
    window->to_ns = profile_tick(profile, window->last)->elapsed_ns;
}

bool window_apply(struct profile *profile, uint64_t from_ns, uint64_t to_ns,
                  enum window_reach reach, const char *name, struct error *error)
{
    uint64_t end_ns = ticks_end_ns(profile);
    if (!end_ns)
        return error_set(
            error, "%s: the recording has no timeline, so --from and --to cannot apply", name);
    if (from_ns >= end_ns)
        return error_set(error, "%s: --from %s is not before the %s's end, at %s", name,
                         units_duration(from_ns).text,
                         ticks_stop_early(profile) ? "timeline" : "recording",
                         units_duration(end_ns).text);
    if (from_ns >= to_ns)
        return error_set(error, "--from %s is not before --to %s", units_duration(from_ns).text,
                         units_duration(to_ns).text);

    struct window window = {.profile = profile};
    choose_ticks(&window, from_ns, to_ns);
    if (window.first == 0 && reaches_end(&window))
        return true;
    if (reach == WINDOW_TIMELINE) {
        narrow_only_timeline(&window);
        return true;
    }
    g_autofree struct process_id *owners = window.owners = ticks_find_owners(profile);
    g_autoptr(GHashTable) rest_sites = window.rest_sites = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) accounts = window.accounts =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct account)), profile->sites->len);
    window.rest_stack = add_rest_stack(profile);

    book_counts(&window);
    book_live(&window);
    bool sampled_peak = book_peaks(&window);
    drop_what_is_outside(&window);
    profile->window = (struct time_window){window.from_ns, window.to_ns};
    explain(&window, sampled_peak);
    return true;
}

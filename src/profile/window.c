#include "profile/window.h"

#include "base/units.h"
#include "profile/ticks.h"

struct builder {
    const struct profile *profile;
    struct window *window;
    uint32_t first, last; /* Ticks. The placeholder, tick zero, stands for the very start. */
    uint64_t from_ns, to_ns;
    struct process_id *owners; /* By tick. */
    struct site_id *rests;     /* By process id and space. */
    bool has_remains;          /* Some of what is live is of a process that has ended. */
};

static struct account *account_of(const struct builder *builder, struct site_id site)
{
    return &g_array_index(builder->window->sites, struct site, site.index).account;
}

static struct account *rest_of(struct builder *builder, struct process_id owner, enum space space)
{
    struct site_id *id = &builder->rests[owner.index * SPACE_COUNT + space];
    struct site site = {.process = owner, .call = WINDOW_REST, .space = space};
    if (!id->index)
        id->index = g_array_append_val(builder->window->sites, site)->len - 1;
    return account_of(builder, *id);
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

static bool reaches_end(const struct builder *builder)
{
    return builder->last + 1 == builder->profile->ticks->len && !ticks_stop_early(builder->profile);
}

/* A process that ended within the stretch counts with what it had then, as in any report. */
static void book_live(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        uint64_t end_ns = ticks_end_of(profile, site->process);
        if (end_ns <= builder->from_ns || end_ns > builder->to_ns)
            continue;
        account_of(builder, id)->live = site->account.live;
        builder->has_remains |= site->account.live && !reaches_end(builder);
    }
    if (reaches_end(builder))
        return;
    const struct tick *tick = profile_tick(profile, builder->last);
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        account_of(builder, sample->site)->live = sample->live;
    }
    if (ticks_unsampled(profile, tick))
        rest_of(builder, builder->owners[builder->last], SPACE_HEAP)->live =
            ticks_unsampled(profile, tick);
    if (tick->mapped)
        rest_of(builder, builder->owners[builder->last], SPACE_MAPPED)->live = tick->mapped;
}

struct peak {
    uint32_t tick, summed_tick;
    uint64_t height, sum;
    bool exact; /* The process's own peak lies in the stretch. */
};

static void raise_peak(struct peak *peak, uint32_t tick, uint64_t bytes)
{
    peak->sum = (peak->summed_tick == tick ? peak->sum : 0) + bytes;
    peak->summed_tick = tick;
    if (!peak->exact && peak->sum > peak->height) {
        peak->height = peak->sum;
        peak->tick = tick;
    }
}

/* By process id. */
static struct peak *find_peaks(const struct builder *builder, uint32_t process_count)
{
    const struct profile *profile = builder->profile;
    struct peak *peaks = g_new0(struct peak, process_count);
    for (struct process_id id = {1}; id.index < process_count; id.index++) {
        uint64_t peak_ns = profile_process(profile, id)->peak_ns;
        peaks[id.index].exact = peak_ns > builder->from_ns && peak_ns <= builder->to_ns;
    }
    for (uint32_t index = builder->first; index <= builder->last; index++) {
        const struct tick *tick = profile_tick(profile, index);
        for (uint32_t i = 0; i < tick->sample_count; i++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + i);
            raise_peak(&peaks[profile_site(profile, sample->site)->process.index], index,
                       sample->live);
        }
        raise_peak(&peaks[builder->owners[index].index], index, ticks_unsampled(profile, tick));
    }
    return peaks;
}

static void book_peaks_of_tick(struct builder *builder, const struct peak *peaks, uint32_t index)
{
    const struct profile *profile = builder->profile;
    const struct tick *tick = profile_tick(profile, index);
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        if (peaks[profile_site(profile, sample->site)->process.index].tick == index)
            account_of(builder, sample->site)->peak = sample->live;
    }
    struct process_id owner = builder->owners[index];
    if (owner.index && peaks[owner.index].tick == index && ticks_unsampled(profile, tick))
        rest_of(builder, owner, SPACE_HEAP)->peak = ticks_unsampled(profile, tick);
    if (tick->mapped) {
        struct account *mapped = rest_of(builder, owner, SPACE_MAPPED);
        mapped->peak = MAX(mapped->peak, tick->mapped);
    }
}

/* Returns whether any peak is only the highest that a tick saw. */
static bool book_peaks(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    uint32_t process_count = profile->processes->len;
    g_autofree struct peak *peaks = find_peaks(builder, process_count);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (site->space == SPACE_HEAP && peaks[site->process.index].exact)
            account_of(builder, id)->peak = site->account.peak;
    }
    for (uint32_t index = builder->first; index <= builder->last; index++)
        book_peaks_of_tick(builder, peaks, index);

    bool sampled = false;
    for (struct process_id id = {1}; id.index < process_count; id.index++) {
        const struct process *process = profile_process(profile, id);
        const struct peak *peak = &peaks[id.index];
        builder->window->peak_ns[id.index] =
            peak->exact ? process->peak_ns : profile_tick(profile, peak->tick)->elapsed_ns;
        sampled |= !peak->exact && process->start_ns <= builder->to_ns &&
                   ticks_end_of(profile, id) > builder->from_ns;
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

static void note_progress(const struct builder *builder, struct progress *progress,
                          uint64_t time_ns, struct activity counts)
{
    if (time_ns < builder->from_ns || time_ns > builder->to_ns)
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
static struct progress *find_progress(const struct builder *builder)
{
    const struct profile *profile = builder->profile;
    struct progress *all = g_new0(struct progress, profile->sites->len);
    note_progress(builder, &all[0], 0, (struct activity){0});
    for (uint32_t i = 1; i < profile->activities->len; i++) {
        struct activity activity = *profile_activity(profile, i);
        /* What had not begun by a later tick had not begun at the start either. */
        uint64_t time_ns = profile_tick(profile, activity.tick)->elapsed_ns;
        note_progress(builder, &all[activity.site.index],
                      activity.allocations ? time_ns : MIN(time_ns, builder->to_ns), activity);
    }
    for (uint32_t tick = builder->first; tick <= builder->last && profile->activities->len == 1;
         tick++)
        note_progress(builder, &all[0], profile_tick(profile, tick)->elapsed_ns,
                      (struct activity){.allocations = profile_tick(profile, tick)->allocations});
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        note_progress(builder, &all[id.index], profile_process(profile, site->process)->start_ns,
                      (struct activity){0});
        note_progress(builder, &all[id.index], ticks_end_of(profile, site->process),
                      (struct activity){.allocations = site->account.allocations,
                                        .allocated = site->account.allocated,
                                        .temporary = site->account.temporary});
    }
    return all;
}

static void book_counts(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    g_autofree struct progress *all = find_progress(builder);
    struct account rest = {0};
    set_counts(&rest, &all[0]);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        struct account *account = account_of(builder, id);
        if (profile_site(profile, id)->space != SPACE_HEAP)
            continue;
        set_counts(account, &all[id.index]);
        rest.allocations = less(rest.allocations, account->allocations);
        rest.allocated = less(rest.allocated, account->allocated);
        rest.temporary = less(rest.temporary, account->temporary);
    }
    struct process_id owner = builder->owners[builder->last];
    for (uint32_t tick = builder->first + 1; tick < builder->last; tick++)
        if (builder->owners[tick].index != owner.index)
            owner.index = 0;
    if (!rest.allocations)
        return;
    struct account *account = rest_of(builder, owner, SPACE_HEAP);
    account->allocations = rest.allocations;
    account->allocated = rest.allocated;
    account->temporary = MIN(rest.temporary, rest.allocations);
}

static char *book_figures(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    struct window *window = builder->window;
    g_autofree struct process_id *owners = builder->owners = ticks_find_owners(profile);
    g_autofree struct site_id *rests = builder->rests =
        g_new0(struct site_id, (size_t)profile->processes->len * SPACE_COUNT);
    window->from_ns = builder->from_ns;
    window->to_ns = builder->to_ns;
    window->peak_ns = g_new0(uint64_t, profile->processes->len);
    window->sites = g_array_copy(profile->sites);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        *account_of(builder, id) = (struct account){0};
    book_counts(builder);
    book_live(builder);
    bool sampled_peak = book_peaks(builder);

    GString *text = g_string_new(NULL);
    g_string_printf(text, "This is only the time from %s to %s, without counts of live blocks.",
                    builder->first ? units_duration(builder->from_ns).text : "the start",
                    units_duration(builder->to_ns).text);
    if (sampled_peak)
        g_string_append_printf(text, " The peak is the highest that a tick saw%s.",
                               rests[SPACE_HEAP].index ? " in a process's sampled stacks" : "");
    if (builder->has_remains)
        g_string_append(text, " What a process left when it ended in this time counts as live.");
    if (window->sites->len > profile->sites->len)
        g_string_append(text, " " WINDOW_REST " holds what the ticks did not attribute.");
    return g_string_free(text, FALSE);
}

static void choose_ticks(struct builder *builder, uint64_t from_ns, uint64_t to_ns)
{
    const struct profile *profile = builder->profile;
    uint32_t first = ticks_nearest(profile, from_ns), last = ticks_nearest(profile, to_ns);
    /* Ends that share their nearest tick move outwards, so that the stretch holds them. */
    if (first == last) {
        uint64_t shared_ns = profile_tick(profile, first)->elapsed_ns;
        first -= shared_ns > from_ns;
        last += shared_ns < to_ns;
    }
    builder->first = MIN(first, profile->ticks->len - 2);
    builder->last = CLAMP(last, builder->first + 1, profile->ticks->len - 1);
    builder->from_ns = profile_tick(profile, builder->first)->elapsed_ns;
    builder->to_ns = profile_tick(profile, builder->last)->elapsed_ns;
}

bool window_init(struct window *window, const struct profile *profile, uint64_t from_ns,
                 uint64_t to_ns, enum window_reach reach, const char *name, struct error *error)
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

    struct builder builder = {.profile = profile, .window = window};
    choose_ticks(&builder, from_ns, to_ns);
    if (builder.first == 0 && reaches_end(&builder))
        return true;
    window->first_tick_ns = builder.from_ns;
    window->last_tick_ns = builder.to_ns;
    window->ticks = g_array_set_size(g_array_copy(profile->ticks), builder.last + 1);
    if (builder.first > 0) {
        g_array_remove_range(window->ticks, 1, builder.first - 1);
        struct tick *first = &g_array_index(window->ticks, struct tick, 1);
        first->heap_high = first->heap;
    }
    struct note note = {
        .text = reach == WINDOW_EVERYTHING
                    ? book_figures(&builder)
                    : g_strdup_printf("Growth is judged from %s to %s. The other figures are the "
                                      "whole run's: a scan does not know when a block was lost.",
                                      builder.first ? units_duration(builder.from_ns).text
                                                    : "the start",
                                      units_duration(builder.to_ns).text)};
    window->notes = g_array_append_val(g_array_copy(profile->notes), note);
    return true;
}

void window_deinit(struct window *window)
{
    if (window->notes)
        g_free((char *)g_array_index(window->notes, struct note, window->notes->len - 1).text);
    g_clear_pointer(&window->notes, g_array_unref);
    g_clear_pointer(&window->ticks, g_array_unref);
    g_clear_pointer(&window->sites, g_array_unref);
    g_clear_pointer(&window->peak_ns, g_free);
}

#include "profile/resident.h"

/* The kernel's counts are approximate, and a process touches a little after it is measured. */
enum { CEILING_SLACK = 1 << 20 };

const char *const resident_part_names[RESIDENT_PARTS] = {
    "heap", "allocator", "mappings", "stacks", "globals", "files", "heapledger", "other"};

const char *const resident_part_titles[RESIDENT_PARTS] = {"live heap",
                                                          "kept by the allocator",
                                                          "mapped by the program",
                                                          "stacks",
                                                          "globals",
                                                          "code and files",
                                                          "heapledger",
                                                          "other"};

uint64_t resident_total(const struct resident *resident)
{
    uint64_t total = 0;
    for (int part = 0; part < RESIDENT_PARTS; part++)
        total += resident->parts[part];
    return total;
}

struct resident_pair *resident_by_process(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct resident_pair *pairs = g_new0(struct resident_pair, profile->processes->len);
    for (uint32_t i = 1; i < profile->residents->len; i++) {
        const struct resident *resident = profile_resident(profile, i);
        struct resident_pair *pair = &pairs[resident->process.index];
        if (!resident_total(resident) || !selection_has_time(selection, resident->elapsed_ns))
            continue;
        if (!pair->peak || resident_total(resident) > resident_total(pair->peak))
            pair->peak = resident;
        if (!pair->end || resident->elapsed_ns >= pair->end->elapsed_ns)
            pair->end = resident;
    }
    return pairs;
}

struct resident_pair resident_of_largest(const struct selection *selection)
{
    g_autofree struct resident_pair *pairs = resident_by_process(selection);
    struct resident_pair largest = {0};
    for (struct process_id id = {1}; id.index < selection->profile->processes->len; id.index++) {
        struct resident_pair pair = pairs[id.index];
        if (pair.peak && selection_has_process(selection, id) &&
            (!largest.peak || resident_total(pair.peak) > resident_total(largest.peak)))
            largest = pair;
    }
    return largest;
}

/* After a kill, a tick may have seen more than the last measurement did. */
uint64_t resident_highest(const struct selection *selection, struct resident_pair pair)
{
    const struct profile *profile = selection->profile;
    uint64_t highest = selection->window.to_ns ? 0 : pair.end->high_water;
    for (uint32_t i = 1; i < selection_ticks(selection)->len && profile->processes->len == 2; i++)
        highest = MAX(highest, selection_tick(selection, i)->resident);
    return MAX(highest, resident_total(pair.peak));
}

void resident_add_ceiling(struct profile *profile, uint64_t bytes)
{
    if (bytes && profile->processes->len > 1)
        profile_add_resident(profile, (struct resident){.process = {1}, .high_water = bytes});
}

uint64_t resident_ceiling(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->residents->len; i++)
        if (!resident_total(profile_resident(profile, i)))
            return profile_resident(profile, i)->high_water;
    return 0;
}

static uint64_t less_recorder(uint64_t bytes, const struct resident *resident)
{
    return bytes - MIN(bytes, resident->parts[RESIDENT_RECORDER]);
}

static uint64_t highest_by(const struct resident *resident)
{
    return resident ? MAX(resident->high_water, resident_total(resident)) : 0;
}

/* Nothing says whose the ceiling is, but the highest of those measured is the likeliest. */
static uint64_t ceiling_less_recorder(const struct profile *profile,
                                      const struct resident_pair *pairs)
{
    const struct resident *highest = NULL;
    for (uint32_t i = 1; i < profile->processes->len; i++)
        if (highest_by(pairs[i].end) > highest_by(highest))
            highest = pairs[i].end;
    uint64_t ceiling = resident_ceiling(profile);
    if (!ceiling)
        return UINT64_MAX;
    bool is_another =
        !highest || (highest->at_exit && ceiling > highest_by(highest) + CEILING_SLACK);
    return is_another ? ceiling : less_recorder(ceiling, highest);
}

struct resident_bounds resident_bounds_of(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    g_autofree struct resident_pair *pairs = resident_by_process(selection);
    uint64_t seen = 0;
    bool saw_every_end = true;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        struct resident_pair pair = pairs[id.index];
        if (!selection_has_process(selection, id))
            continue;
        saw_every_end &= pair.end && pair.end->at_exit;
        if (pair.end)
            seen = MAX(seen, MAX(less_recorder(highest_by(pair.peak), pair.peak),
                                 less_recorder(highest_by(pair.end), pair.end)));
    }
    uint64_t most = MAX(seen, ceiling_less_recorder(profile, pairs));
    if (most != UINT64_MAX && !selection->processes)
        return (struct resident_bounds){most, most};
    /* Without a ceiling, only a complete recording is known to have every process. */
    bool is_exact = saw_every_end && (selection->processes || profile_is_complete(profile));
    return (struct resident_bounds){seen, is_exact ? seen : most};
}

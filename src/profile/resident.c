#include "profile/resident.h"

#include "base/text.h"

#include <string.h>

enum {
    SMALLEST_SHARE_WORTH_A_REMEDY = 4 << 20,
    /* The kernel's counts are approximate, and a process touches a little after it is measured. */
    CEILING_SLACK = 1 << 20,
};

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

static bool runs_python(const struct profile *profile, struct process_id process)
{
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        struct frame_id leaf = profile_stack(profile, site->stack)->frame;
        if (site->process.index == process.index &&
            profile_module(profile, profile_frame(profile, leaf)->module)->interpreter)
            return true;
    }
    return false;
}

const char *resident_remedy(const struct profile *profile, const struct resident *resident)
{
    uint64_t kept = resident->parts[RESIDENT_ALLOCATOR];
    if (resident->has_unbooked || kept < SMALLEST_SHARE_WORTH_A_REMEDY)
        return NULL;
    for (int part = 0; part < RESIDENT_PARTS; part++)
        if (part != RESIDENT_RECORDER && resident->parts[part] > kept)
            return NULL;

    const char *path = profile_process(profile, resident->process)->allocator;
    const char *allocator = path ? text_basename(path) : "";
    if (strstr(allocator, "jemalloc"))
        return "jemalloc returns freed pages slowly, and only while it is in use: try "
               "MALLOC_CONF=background_thread:true,dirty_decay_ms:1000.";
    if (strstr(allocator, "tcmalloc"))
        return "tcmalloc returns freed pages slowly: try TCMALLOC_RELEASE_RATE=10, or call "
               "MallocExtension::ReleaseFreeMemory() after freeing much.";
    if (strstr(allocator, "mimalloc"))
        return "mimalloc returns freed pages after a delay: try MIMALLOC_PURGE_DELAY=0, or call "
               "mi_collect(true) after freeing much.";
    if (path)
        return "See how this allocator can be told to return freed pages.";
    if (runs_python(profile, resident->process))
        return "One live object keeps a whole arena of Python's, and glibc keeps what lies below a "
               "live block: hold fewer objects at once, or do that work in a child process.";
    if (profile_process(profile, resident->process)->threads > 1)
        return "glibc keeps freed memory in each thread's arena: try MALLOC_ARENA_MAX=2, or call "
               "malloc_trim(0) after freeing much.";
    return "glibc keeps freed memory that lies below a live block: call malloc_trim(0) after "
           "freeing much, or try MALLOC_MMAP_THRESHOLD_=65536 if the blocks are large.";
}

#include "formats/ledger/hidden_memory.h"

#include "base/compare.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/ledger/allocator_marks.h"
#include "profile/resident.h"

/* Much memory is at least this, and this part of what is resident. */
enum { SMALLEST_UNEXPLAINED = 16 << 20, UNEXPLAINED_DIVISOR = 10 };

struct process_totals {
    struct account spaces[SPACE_COUNT];
    bool is_partial;
};

static const struct module *module_that_called(const struct profile *profile,
                                               const struct site *site)
{
    struct frame_id frame = profile_stack(profile, site->stack)->frame;
    return profile_module(profile, profile_frame(profile, frame)->module);
}

/* The mappings of an allocator that is hooked are not booked, so this one is not hooked. */
static void note_allocator(struct profile *profile, const struct site *site,
                           struct process_totals *totals)
{
    const struct module *module = module_that_called(profile, site);
    if (!module->path || module->generated || !site->account.allocations ||
        g_str_has_suffix(site->call, "file"))
        return;
    const char *name =
        allocator_marks_find(module->path, site->account.allocated / site->account.allocations);
    if (!name)
        return;
    totals->is_partial = true;
    profile_note(profile, site->process, true,
                 "%s allocates with a %s of its own, whose blocks are not seen; only the memory "
                 "that it maps is. Build with the system's allocator, or link the program with %s "
                 "as a shared library under the usual names. --max-resident holds either way.",
                 text_basename(module->path), name, name);
}

/* What is freed in the middle of a measurement is resident at one look and unknown at the next. */
static uint64_t most_in_flight(const struct account *account, uint64_t seen)
{
    return MIN(excess(account->peak, seen), excess(account->allocated, account->live));
}

static uint64_t unexplained(const struct resident *resident, const struct process *process,
                            const struct process_totals *totals)
{
    const uint64_t *parts = resident->parts;
    const struct account *mapped = &totals->spaces[SPACE_MAPPED];
    uint64_t bytes = parts[RESIDENT_OTHER];
    if (!resident->has_unbooked)
        bytes += excess(parts[RESIDENT_MAPPINGS], mapped->peak);
    if (!resident->at_exit || process->threads > 1)
        bytes = excess(bytes, most_in_flight(&totals->spaces[SPACE_HEAP], 0) +
                                  most_in_flight(mapped, parts[RESIDENT_MAPPINGS]));
    return bytes >= MAX(SMALLEST_UNEXPLAINED, resident_total(resident) / UNEXPLAINED_DIVISOR)
               ? bytes
               : 0;
}

static void note_unexplained(struct profile *profile, struct resident_pair pair,
                             const struct process_totals *totals)
{
    const struct process *process = profile_process(profile, pair.peak->process);
    uint64_t bytes =
        MAX(unexplained(pair.peak, process, totals), unexplained(pair.end, process, totals));
    if (bytes)
        profile_note(
            profile, pair.peak->process, true,
            "%s of resident memory is in no block or mapping that was recorded: it came "
            "from raw system calls or shmat, as to an allocator or a runtime that bypasses "
            "libc. See report --rss; --max-resident counts it.",
            units_size(bytes).text);
}

void hidden_memory_note(struct profile *profile)
{
    g_autofree struct process_totals *totals =
        g_new0(struct process_totals, profile->processes->len);
    /* One cause is enough for a process. */
    for (uint32_t i = 1; i < profile->notes->len; i++) {
        const struct note *note = &g_array_index(profile->notes, struct note, i);
        totals[note->process.index].is_partial |= note->partial;
    }
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        struct process_totals *own = &totals[site->process.index];
        own->spaces[site->space].peak += site->account.peak;
        own->spaces[site->space].allocated += site->account.allocated;
        own->spaces[site->space].live += site->account.live;
        if (site->space == SPACE_MAPPED && !own->is_partial)
            note_allocator(profile, site, own);
    }
    g_autofree struct resident_pair *pairs =
        resident_by_process(&(struct selection){.profile = profile});
    for (uint32_t i = 1; i < profile->processes->len; i++)
        if (pairs[i].peak && !totals[i].is_partial)
            note_unexplained(profile, pairs[i], &totals[i]);
}

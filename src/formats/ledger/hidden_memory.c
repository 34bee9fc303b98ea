#include "formats/ledger/hidden_memory.h"

#include "base/compare.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/ledger/allocator_marks.h"
#include "formats/ledger/built_ins.h"
#include "profile/allocators.h"
#include "profile/resident.h"

/* Much memory is at least this, and this part of what is resident. */
enum { SMALLEST_UNEXPLAINED = 16 << 20, UNEXPLAINED_DIVISOR = 10 };

struct process_totals {
    struct account spaces[SPACE_COUNT];
    uint32_t flags; /* Its image's. */
    const char *malloc_refusal;
    bool is_partial, saw_malloc;
};

static const struct module *module_that_called(const struct profile *profile,
                                               const struct site *site)
{
    struct frame_id frame = profile_stack(profile, site->stack)->frame;
    return profile_module(profile, profile_frame(profile, frame)->module);
}

static bool is_patched(const struct process *process, const char *module, const char *name)
{
    g_autoptr(GArray) list = process_allocators(process);
    for (guint i = 0; i < list->len; i++) {
        const struct allocator *allocator = &g_array_index(list, struct allocator, i);
        if (g_strcmp0(allocator->module, module) == 0 && g_str_equal(allocator->name, name))
            return true;
    }
    return false;
}

static const char *why_unseen(uint32_t flags)
{
    if (flags & LEDGER_IMAGE_ATTACHED)
        return "attach patches no code. Start the program with heapledger run";
    if (flags & LEDGER_IMAGE_UNPLANNED)
        return "only heapledger run can patch it, and none was there. Start the program with that";
    return "the file does not name its functions. " BUILT_IN_SYMBOLS_REMEDY;
}

static void note_allocators(struct profile *profile, struct process_id process, const char *module,
                            struct allocator_names found, struct process_totals *totals)
{
    for (const char *const *name = found.names; *name; name++) {
        if (is_patched(profile_process(profile, process), module, *name))
            continue;
        totals->is_partial = true;
        struct allocator_names usual = allocator_marks_list(module);
        const char *why = g_strv_contains(usual.names, *name)
                              ? why_unseen(totals->flags)
                              : "it is compiled into Python. Record a standard build";
        profile_note(profile, process, true,
                     "%s allocates with a %s of its own, whose blocks are not seen: %s; "
                     "--max-resident holds either way.",
                     text_basename(module), *name, why);
    }
}

/* The mappings of an allocator that is hooked are not booked, so this one is not hooked. */
static void note_mapper(struct profile *profile, const struct site *site,
                        struct process_totals *totals)
{
    const struct module *module = module_that_called(profile, site);
    if (!module->path || module->generated || !site->account.allocations ||
        g_str_has_suffix(site->call, "file"))
        return;
    uint64_t mapped = site->account.allocated / site->account.allocations;
    note_allocators(profile, site->process, module->path,
                    allocator_marks_find(module->path, mapped), totals);
}

/* For the allocators that are known to be there, though they may map nothing. */
static void note_image(struct profile *profile, const struct ledger_entry *entry,
                       struct process_totals *totals)
{
    const struct process *process = profile_process(profile, entry->process);
    const char *missed = entry->status.missed_allocators;
    /* A forked child may simply not have called malloc; its ancestor has the note. */
    totals->flags = entry->image.flags;
    totals->malloc_refusal = entry->malloc_refusal;
    if (totals->flags & LEDGER_IMAGE_FORKED)
        totals->flags &= ~(uint32_t)LEDGER_IMAGE_OWN_MALLOC;
    if (*missed) {
        totals->is_partial = true;
        profile_note(profile, entry->process, true, "The blocks of %.*s are not seen: %s.",
                     (int)sizeof entry->status.missed_allocators, missed,
                     why_unseen(LEDGER_IMAGE_ATTACHED));
    } else if (totals->flags & LEDGER_IMAGE_OWN_MALLOC && process->executable &&
               !totals->is_partial) {
        note_allocators(profile, entry->process, process->executable,
                        allocator_marks_list(process->executable), totals);
    }
}

/* One that serves no block itself only wraps the system's. */
static void note_own_malloc(struct profile *profile, struct process_id process,
                            struct process_totals *totals)
{
    /* Calls of a patched allocator's malloc say nothing of this one. */
    bool wraps = totals->saw_malloc && !profile_process(profile, process)->built_in;
    totals->is_partial |= !wraps;
    if (wraps)
        profile_note(
            profile, process, false,
            "The executable has a malloc of its own that is not patched. What it passes on "
            "to the system's allocator is recorded; blocks that it serves itself are not.");
    else if (totals->malloc_refusal)
        profile_note(
            profile, process, true,
            "The executable has a malloc of its own, whose blocks are not seen: %s. Compile "
            "it in a file of its own, without link-time optimisation; --max-resident holds "
            "either way.",
            totals->malloc_refusal);
    else
        profile_note(profile, process, true,
                     "The executable has a malloc of its own, whose blocks are not seen: %s; "
                     "--max-resident holds either way.",
                     why_unseen(totals->flags));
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
    if (!resident->has_unbooked && !process->attached)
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

void hidden_memory_note(struct profile *profile, const GArray *entries)
{
    g_autofree struct process_totals *totals =
        g_new0(struct process_totals, profile->processes->len);
    /* One cause is enough for a process. */
    for (uint32_t i = 1; i < profile->notes->len; i++) {
        const struct note *note = &g_array_index(profile->notes, struct note, i);
        totals[note->process.index].is_partial |= note->partial;
    }
    for (guint i = 0; i < entries->len; i++) {
        const struct ledger_entry *entry = &g_array_index(entries, struct ledger_entry, i);
        if (entry->process.index)
            note_image(profile, entry, &totals[entry->process.index]);
    }
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        struct process_totals *own = &totals[site->process.index];
        own->spaces[site->space].peak += site->account.peak;
        own->spaces[site->space].allocated += site->account.allocated;
        own->spaces[site->space].live += site->account.live;
        own->saw_malloc = own->saw_malloc || (own->flags & LEDGER_IMAGE_OWN_MALLOC &&
                                              g_str_equal(site->call, "malloc"));
        if (site->space == SPACE_MAPPED && !own->is_partial)
            note_mapper(profile, site, own);
    }
    for (uint32_t i = 1; i < profile->processes->len; i++)
        if (totals[i].flags & LEDGER_IMAGE_OWN_MALLOC &&
            (!totals[i].is_partial || totals[i].malloc_refusal))
            note_own_malloc(profile, (struct process_id){i}, &totals[i]);
    g_autofree struct resident_pair *pairs =
        resident_by_process(&(struct selection){.profile = profile});
    for (uint32_t i = 1; i < profile->processes->len; i++)
        if (pairs[i].peak && !totals[i].is_partial)
            note_unexplained(profile, pairs[i], &totals[i]);
}

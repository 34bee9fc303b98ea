#include "formats/heap/check.h"

#include <string.h>

static bool is_id(uint32_t index, const GArray *table)
{
    return index && index < table->len;
}

static bool is_range(uint32_t first, uint32_t count, const GArray *table)
{
    return !count || (is_id(first, table) && count <= table->len - first);
}

static bool is_build_id(const char *text)
{
    size_t length = strnlen(text, PROFILE_MAX_BUILD_ID_DIGITS + 1);
    return length <= PROFILE_MAX_BUILD_ID_DIGITS && strspn(text, "0123456789abcdef") == length;
}

static const char *module_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->modules->len; i++) {
        const struct module *module = profile_module(profile, (struct module_id){i});
        if (!module->path)
            return "a module has no path";
        if (module->build_id && !is_build_id(module->build_id))
            return "a module has a malformed build id";
        if (module->symbols > SYMBOLS_LINES)
            return "a module has an unknown kind of symbols";
    }
    return NULL;
}

static const char *frame_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->frames->len; i++) {
        const struct frame *frame = profile_frame(profile, (struct frame_id){i});
        if (frame->module.index >= profile->modules->len)
            return "a frame names a missing module";
        if (!is_range(frame->first_location, frame->location_count, profile->locations))
            return "a frame names missing locations";
        if (!frame->module.index && (frame->location_count != 1 ||
                                     !profile_location(profile, frame->first_location)->function))
            return "a frame has neither a module nor a name";
        if (frame->python && frame->module.index)
            return "a Python frame has a module";
    }
    return NULL;
}

static bool stack_locations_fit(const struct profile *profile, uint64_t deepest)
{
    uint64_t most = 0;
    for (uint32_t i = 1; i < profile->frames->len; i++)
        most = MAX(most, profile_frame(profile, (struct frame_id){i})->location_count);
    /* This spares nearly every profile another pass over its stacks. */
    if (deepest * most <= PROFILE_MAX_STACK_LOCATIONS)
        return true;

    g_autofree uint32_t *totals = g_new0(uint32_t, profile->stacks->len);
    for (uint32_t i = 1; i < profile->stacks->len; i++) {
        const struct stack *stack = profile_stack(profile, (struct stack_id){i});
        uint32_t own = profile_frame(profile, stack->frame)->location_count;
        if (own > PROFILE_MAX_STACK_LOCATIONS - totals[stack->caller.index])
            return false;
        totals[i] = totals[stack->caller.index] + own;
    }
    return true;
}

static const char *stack_fault(const struct profile *profile)
{
    _Static_assert(PROFILE_MAX_DEPTH < UINT16_MAX, "a depth fits in 16 bits");
    g_autofree uint16_t *depths = g_new0(uint16_t, profile->stacks->len);
    uint16_t deepest = 0;
    for (uint32_t i = 1; i < profile->stacks->len && deepest <= PROFILE_MAX_DEPTH; i++) {
        const struct stack *stack = profile_stack(profile, (struct stack_id){i});
        if (stack->caller.index >= i)
            return "a stack comes before its caller";
        if (!is_id(stack->frame.index, profile->frames))
            return "a stack names a missing frame";
        depths[i] = depths[stack->caller.index] + 1;
        deepest = MAX(deepest, depths[i]);
    }
    if (deepest > PROFILE_MAX_DEPTH || !stack_locations_fit(profile, deepest))
        return "a stack is too deep";
    return NULL;
}

static const char *process_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->processes->len; i++) {
        const struct process *process = profile_process(profile, (struct process_id){i});
        if (process->parent.index >= i)
            return "a process comes before its parent";
        if (process->origin > ORIGIN_EXEC || process->ending > ENDING_REPLACED)
            return "a process has an unknown origin or ending";
    }
    return NULL;
}

static const char *site_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->sites->len; i++) {
        const struct site *site = profile_site(profile, (struct site_id){i});
        if (!is_id(site->process.index, profile->processes))
            return "a site names a missing process";
        if (site->stack.index >= profile->stacks->len)
            return "a site names a missing stack";
        if (!site->call || site->space >= SPACE_COUNT)
            return "a site has an unknown kind of allocation";
    }
    return NULL;
}

static const char *timeline_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(profile, i);
        if (!is_range(tick->first_sample, tick->sample_count, profile->samples))
            return "a tick names missing samples";
    }
    for (uint32_t i = 1; i < profile->samples->len; i++)
        if (!is_id(profile_sample(profile, i)->site.index, profile->sites))
            return "a sample names a missing site";
    for (uint32_t i = 1; i < profile->activities->len; i++)
        if (profile_activity(profile, i)->site.index >= profile->sites->len ||
            !is_id(profile_activity(profile, i)->tick, profile->ticks))
            return "a site's activity names a missing site or tick";
    for (uint32_t i = 1; i < profile->history->len; i++) {
        const struct history_row *row = profile_history_row(profile, i);
        if (!is_id(row->process.index, profile->processes) ||
            row->site.index >= profile->sites->len ||
            (row->site.index &&
             profile_site(profile, row->site)->process.index != row->process.index))
            return "a history names a missing process, or a site that is not its own";
    }
    for (uint32_t i = 1; i < profile->marks->len; i++)
        if (!is_id(profile_mark(profile, i)->process.index, profile->processes) ||
            !profile_mark(profile, i)->name)
            return "a mark has no process or no name";
    for (uint32_t i = 1; i < profile->residents->len; i++)
        if (!is_id(profile_resident(profile, i)->process.index, profile->processes))
            return "a measurement of resident memory names a missing process";
    return NULL;
}

static const char *note_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->notes->len; i++) {
        const struct note *note = &g_array_index(profile->notes, struct note, i);
        if (note->process.index >= profile->processes->len)
            return "a note names a missing process";
        if (!note->text)
            return "a note has no text";
    }
    return NULL;
}

static const char *scan_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->scans->len; i++)
        if (!is_id(profile_scan(profile, i)->process.index, profile->processes))
            return "a scan names a missing process";
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(profile, i);
        if (!is_id(leak->site.index, profile->sites) || leak->through.index >= profile->sites->len)
            return "a leak names a missing site";
    }
    for (uint32_t i = 1; i < profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(profile, i);
        if (!is_id(hold->site.index, profile->sites) || hold->reason > POSSIBLY_UNSEEN)
            return "possibly held blocks name a missing site or an unknown reason";
    }
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        const struct holder *holder = profile_holder(profile, i);
        if (holder->parent >= i || holder->kind > HOLDER_ANNOTATION)
            return "a holder comes before its parent, or is of an unknown kind";
        if (!is_id(holder->process.index, profile->processes) ||
            (holder->kind == HOLDER_BLOCKS ? !is_id(holder->site.index, profile->sites)
                                           : holder->site.index != 0))
            return "a holder names a missing process or site";
    }
    return NULL;
}

static const char *waste_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->page_censuses->len; i++) {
        const struct page_census *census = profile_page_census(profile, i);
        if (!is_id(census->process.index, profile->processes) || census->moment >= WASTE_MOMENTS)
            return "a census of pages names a missing process or an unknown moment";
    }
    for (uint32_t i = 1; i < profile->wastes->len; i++) {
        const struct waste *waste = profile_waste(profile, i);
        if (!is_id(waste->site.index, profile->sites) || waste->moment >= WASTE_MOMENTS)
            return "waste names a missing site or an unknown moment";
    }
    for (uint32_t i = 1; i < profile->bars->len; i++) {
        const struct bar *bar = profile_bar(profile, i);
        if (!is_id(bar->site.index, profile->sites) || bar->kind >= HISTOGRAM_KINDS)
            return "a histogram names a missing site or an unknown kind";
    }
    return NULL;
}

static const char *bad_free_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->bad_frees->len; i++) {
        const struct bad_free *bad = profile_bad_free(profile, i);
        if (!is_id(bad->process.index, profile->processes) || bad->pointer >= POINTER_KINDS ||
            MAX(bad->stack.index, bad->origin.index) >= profile->stacks->len)
            return "a bad free names a missing process or stack, or an unknown kind";
    }
    return NULL;
}

static const char *type_fault(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++) {
        const struct typed_blocks *typed = profile_typed_blocks(profile, i);
        if (!is_id(typed->site.index, profile->sites) || !typed->type)
            return "blocks of a type name a missing site, or no type";
    }
    for (uint32_t i = 1; i < profile->loop_steps->len; i++) {
        const struct loop_step *step = profile_loop_step(profile, i);
        if (!is_id(step->loop.index, profile->sites) || !is_id(step->site.index, profile->sites))
            return "a loop names a missing site";
    }
    return NULL;
}

const char *heap_find_fault(const struct profile *profile)
{
    static const char *(*const checks[])(const struct profile *) = {
        module_fault, frame_fault, stack_fault, process_fault,  site_fault, timeline_fault,
        note_fault,   scan_fault,  waste_fault, bad_free_fault, type_fault,
    };
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < G_N_ELEMENTS(checks); i++)
        fault = checks[i](profile);
    return fault;
}

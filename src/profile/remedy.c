/* What to try when an allocator keeps much resident memory. */
#include "profile/allocators.h"
#include "profile/resident.h"
#include "profile/waste.h"

#include <string.h>

enum { SMALLEST_SHARE_WORTH_A_REMEDY = 4 << 20 };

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

static const char *remedy_for_glibc(const struct profile *profile, struct process_id process)
{
    if (profile_process(profile, process)->threads > 1)
        return "glibc keeps freed memory in each thread's arena: try MALLOC_ARENA_MAX=2, or call "
               "malloc_trim(0) after freeing much.";
    return "glibc keeps freed memory that lies below a live block: call malloc_trim(0) after "
           "freeing much, or try MALLOC_MMAP_THRESHOLD_=65536 if the blocks are large.";
}

static const char *remedy_for(const struct allocator *allocator)
{
    if (strstr(allocator->name, "jemalloc"))
        return allocator->is_malloc
                   ? "jemalloc returns freed pages slowly, and only while it is in use: try "
                     "MALLOC_CONF=background_thread:true,dirty_decay_ms:1000."
                   : "jemalloc returns freed pages slowly, and only while it is in use: try "
                     "background_thread:true,dirty_decay_ms:1000 in MALLOC_CONF, which takes its "
                     "prefix, as in JE_MALLOC_CONF or _RJEM_MALLOC_CONF.";
    if (strstr(allocator->name, "tcmalloc"))
        return "tcmalloc returns freed pages slowly: try TCMALLOC_RELEASE_RATE=10, or call "
               "MallocExtension::ReleaseFreeMemory() after freeing much.";
    if (strstr(allocator->name, "mimalloc"))
        return "mimalloc returns freed pages after a delay: try MIMALLOC_PURGE_DELAY=0, which is "
               "MIMALLOC_DECOMMIT_DELAY=0 in version 2.0.";
    return "See how this allocator can be told to return freed pages.";
}

/* Whether most bytes were asked for past malloc, or from the module that holds the allocator. */
static bool is_busiest(const struct profile *profile, struct process_id process,
                       const struct allocator *allocator)
{
    uint64_t bytes[2] = {0};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (site->process.index != process.index || site->space != SPACE_HEAP)
            continue;
        struct frame_id leaf = profile_stack(profile, site->stack)->frame;
        const char *caller = profile_module(profile, profile_frame(profile, leaf)->module)->path;
        bytes[g_str_equal(site->call, "allocator extension") ||
              g_strcmp0(caller, allocator->module) == 0] += site->account.allocated;
    }
    return bytes[true] > bytes[false];
}

/* Blocks do not say which of a module's allocators they came from, so each gets its remedy. */
static const char *remedy_for_process(const struct profile *profile, struct process_id process)
{
    g_autoptr(GArray) list = process_allocators(profile_process(profile, process));
    const struct allocator *all = (const struct allocator *)list->data;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < list->len; i++)
        if (!all[i].is_malloc && !strstr(text->str, remedy_for(&all[i])) &&
            is_busiest(profile, process, &all[i]))
            g_string_append_printf(text, "%s%s", text->len ? " " : "", remedy_for(&all[i]));
    if (text->len)
        return g_intern_string(text->str);
    return list->len && all->is_malloc && !strstr(all->name, "glibc")
               ? remedy_for(all)
               : remedy_for_glibc(profile, process);
}

static const char *remedy_for_pinned(const struct profile *profile, struct process_id process)
{
    if (runs_python(profile, process))
        return "One live object keeps a whole arena of Python's: hold fewer objects at once, or do "
               "that work in a child process.";
    return "The allocator cannot give back what live blocks pin: keep the blocks that last apart "
           "from those that are soon freed.";
}

bool resident_is_mostly_kept(const struct resident *resident)
{
    uint64_t kept = resident->parts[RESIDENT_ALLOCATOR];
    for (int part = 0; part < RESIDENT_PARTS; part++)
        if (part != RESIDENT_RECORDER && resident->parts[part] > kept)
            return false;
    return !resident->has_unbooked && kept >= SMALLEST_SHARE_WORTH_A_REMEDY;
}

const char *resident_remedy(const struct profile *profile, const struct resident *resident)
{
    uint64_t kept = resident->parts[RESIDENT_ALLOCATOR];
    const struct page_census *census = waste_census_at(profile, resident);
    if (!census || !resident_is_mostly_kept(resident))
        return NULL;
    /* An allocator gives back a little less than its idle pages. */
    if (census->releasable >= kept / 5 * 3)
        return remedy_for_process(profile, resident->process);
    if (census->pinned >= kept / 4)
        return remedy_for_pinned(profile, resident->process);
    if (census->pinned + census->releasable < kept / 4 && resident->parts[RESIDENT_HEAP] > kept / 4)
        return "Most of that is the headers and padding of small blocks: use fewer, larger ones.";
    return NULL;
}

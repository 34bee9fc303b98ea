#include "scan/walk/other_allocators.h"

#include "formats/ledger/allocator_marks.h"
#include "process/procfs/proc_file.h"

#include <string.h>

#define LEAST_SHADOW (UINT64_C(1) << 40)

static const struct {
    const char *file, *name;
} libraries[] = {
    {"/libjemalloc", "jemalloc"},
    {"/libtcmalloc", "tcmalloc"},
    {"/libmimalloc", "mimalloc"},
    {"/libtbbmalloc", "oneTBB's allocator"},
    {"/ld-musl-", "musl's allocator"},
    {"-linux-musl/libc.so", "musl's allocator"},
    {"/libasan.", "AddressSanitizer's allocator"},
    {"/libclang_rt.asan", "AddressSanitizer's allocator"},
    {"/libhwasan.", "HWAddressSanitizer's allocator"},
    {"/liblsan.", "LeakSanitizer's allocator"},
    {"/libtsan.", "ThreadSanitizer's allocator"},
};

/* Newer versions set up the main arena before any call. */
static bool is_glibc_used(const struct walker *walker)
{
    bool is_used = walker->mapped_count;
    for (guint i = 0; i < walker->arenas->len; i++)
        is_used |= g_array_index(walker->arenas, struct arena, i).system_bytes != 0;
    return is_used;
}

static const char *find_other(const struct walker *walker)
{
    const char *executable = NULL;
    bool has_shadow = false;
    for (guint i = 0; i < walker->space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&walker->space->map, i);
        for (size_t known = 0; known < G_N_ELEMENTS(libraries); known++)
            if (strstr(area->name, libraries[known].file))
                return libraries[known].name;
        if (!executable && *area->name == '/' && !area->shared)
            executable = area->name;
        has_shadow |= !*area->name && area->writable && area->end - area->start >= LEAST_SHADOW;
    }
    /* A live process may have a root folder of its own. */
    g_autofree char *link = walker->space->pid ? proc_path(walker->space->pid, "exe") : NULL;
    executable = link ? link : executable;
    const char *built_in = executable ? allocator_marks_list(executable).names[0] : NULL;
    return !built_in && has_shadow && !is_glibc_used(walker) ? "a sanitizer's allocator" : built_in;
}

void other_allocators_report(struct walker *walker)
{
    const char *other = find_other(walker);
    if (other)
        walker_report(
            walker, HEAP_OTHER_ALLOCATOR,
            "it uses %s, and only glibc's heap can be walked; record it with heapledger run",
            other);
    else if (!is_glibc_used(walker))
        walker_report(walker, HEAP_NOT_FOUND,
                      "no heap of glibc's was found: it has another allocator or libc, or has "
                      "never called malloc");
}

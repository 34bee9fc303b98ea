#include "plan/allocators/families.h"

#include <stddef.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TABLE(...) ((const struct entry_point[]){__VA_ARGS__{.name = ""}})

// clang-format off
#define LIBC_ENTRY_POINTS \
    ENTRY_POINT(__libc_malloc, MAKES, MALLOC, 1, 0, 0, 0) \
    ENTRY_POINT(__libc_calloc, MAKES, CALLOC, 2, 1, 0, 0) \
    ENTRY_POINT(__libc_realloc, REALLOCATES, REALLOC, 2, 0, 1, 0) \
    FREES(__libc_free)

/* Both malloc and __libc_malloc lead to the first, which is __simple_malloc if nothing frees. */
#define MUSL_ENTRY_POINTS ENTRY_POINT(__libc_malloc_impl, MAKES, MALLOC, 1, 0, 0, 0) LIBC_ENTRY_POINTS

/* Programs call Google's TCMalloc by the standard names, which are aliases of such functions. */
#define GOOGLE_ENTRY_POINTS \
    MAKES(TCMallocInternalMalloc, 1, 0) THROWS(TCMallocInternalNew, MAKES, 1, 0, 0) \
    FREES(TCMallocInternalFree) FREES(TCMallocInternalDelete) FREES(TCMallocInternalDeleteSized)

const struct entry_point malloc_entry_points[] = {MALLOC_ENTRY_POINTS SIZED_FREE_ENTRY_POINTS {.name = ""}};
const struct entry_point optional_entry_points[] = {
    OPERATOR_ENTRY_POINTS REPLACED_ENTRY_POINTS LIBC_ENTRY_POINTS FREES(sdallocx) {.name = ""}};

const char *const jemalloc_private_markers[] = {"arena_malloc_hard", "tcache_alloc_small_hard", NULL};

/* calloc_internal is Redis's. So is the last, which stands in for clones of its realloc_internal. */
const struct entry_point jemalloc_inner_entry_points[] = {
    ENTRY_POINT(malloc_default, MAKES, MALLOC, 1, 0, 0, 0)
    FREES(free_default) FREES(sdallocx_default)
    ENTRY_POINT(do_rallocx, RESIZES, REALLOC, 2, 0, 1, 0)
    ENTRY_POINT(calloc_internal, MAKES, CALLOC, 2, 1, 0, 0)
    ENTRY_POINT(realloc_internal, REALLOCATES, REALLOC, 2, 0, 1, 0)
    ENTRY_POINT(ztryrealloc_usable_internal, REALLOCATES, REALLOC, 2, 0, 1, 0)
    {.name = ""}};

const struct family families[FAMILY_COUNT] = {
    [PLAN_JEMALLOC] = {
        .id = PLAN_JEMALLOC,
        .name = "jemalloc",
        .entry_points = TABLE(MALLOC_ENTRY_POINTS SIZED_FREE_ENTRY_POINTS JEMALLOC_ENTRY_POINTS),
        .markers = LIST("mallocx", "rallocx", "sdallocx", "mallctl"),
        .exports = LIST("malloc", "calloc", "realloc", "free", "posix_memalign", "aligned_alloc",
                        "mallocx", "rallocx", "xallocx", "dallocx", "sdallocx"),
        .usable_size = LIST("malloc_usable_size"),
        /* Most have a prefix of their own, which the private markers show. */
        .internals = LIST("jemalloc_constructor", "background_thread_entry", "extent_*_default",
                          "mallctl", "mallctlbymib", "mallctlnametomib", "malloc_stats_print",
                          "malloc_usable_size", "nallocx", "sallocx"),
        .slow_paths = LIST("malloc_default*", "free_default*", "sdallocx_default*", "do_rallocx*",
                           "do_realloc_nonnull_zero*", "calloc_internal*", "realloc_internal*",
                           "tcache_alloc_small_hard*"),
        .soname = "libjemalloc",
        .message = "<jemalloc>: ",
    },
    [PLAN_TCMALLOC] = {
        .id = PLAN_TCMALLOC,
        .name = "tcmalloc",
        .entry_points = TABLE(TCMALLOC_ENTRY_POINTS GOOGLE_ENTRY_POINTS),
        .markers = LIST("tc_malloc", "tc_new", "TCMallocInternalMalloc", "TCMallocInternalNew"),
        .exports = LIST("tc_malloc", "tc_calloc", "tc_realloc", "tc_free", "tc_memalign",
                        "tc_posix_memalign", "tc_new", "tc_newarray", "tc_new_nothrow", "tc_delete",
                        "tc_deletearray", "tc_delete_sized"),
        .usable_size = LIST("tc_malloc_size", "TCMallocInternalMallocSize"),
        .internals = LIST("_ZN8tcmalloc*", "_ZNK8tcmalloc*", "TCMallocInternal*",
                          "_ZN13TCMallocGuard*", "_ZN15MallocExtension*",
                          "_ZN22TCMallocImplementation*",
                          "_Z20TCMalloc_SystemAlloc*", "_ZN16MmapSysAllocator*",
                          "_ZN16SbrkSysAllocator*", "_ZN18DevMemSysAllocator*",
                          "_ZN19DefaultSysAllocator*", "_ZN19HugetlbSysAllocator*",
                          "_ZN13LowLevelAlloc*", "tc_malloc_size", "MallocExtension_Internal_*"),
        /* Google's sized and hinted operators have no hooks. */
        .slow_paths = LIST("_ZN8tcmalloc*allocate_full_*", "tcmalloc_size_returning_operator_new*",
                           "__size_returning_new*", "_Zn*hot_cold_t*"),
        .soname = "libtcmalloc",
        .message = "TCMALLOC_",
    },
    [PLAN_MIMALLOC] = {
        .id = PLAN_MIMALLOC,
        .name = "mimalloc",
        .entry_points = TABLE(MIMALLOC_ENTRY_POINTS),
        .markers = LIST("mi_malloc", "mi_malloc_aligned", "mi_free"),
        .exports = LIST("mi_malloc", "mi_zalloc", "mi_calloc", "mi_realloc", "mi_free",
                        "mi_free_size", "mi_malloc_small", "mi_malloc_aligned", "mi_zalloc_aligned",
                        "mi_realloc_aligned", "mi_heap_malloc", "mi_heap_malloc_aligned", "mi_new"),
        .usable_size = LIST("mi_usable_size", "mi_malloc_usable_size"),
        /* MySQL's MyISAM has names that begin with "mi_" too. */
        .internals = LIST("mi_process_*", "_mi_process_*", "_mi_auto_process_*", "mi_thread_*",
                          "_mi_thread_*", "mi_reserve_*", "mi_manage_*", "mi_collect*", "mi_heap_*",
                          "_mi_heap_*", "mi_theap_*", "_mi_theap_*", "mi_subproc_*", "_mi_os_*",
                          "_mi_prim_*", "_mi_arena*", "_mi_segment_*", "_mi_page_*", "_mi_malloc_*",
                          "_mi_free_*", "mi_malloc*", "mi_free*", "mi_new*", "mi_try_new*",
                          "mi_usable_size"),
        .slow_paths = LIST("_mi_malloc_generic*", "_mi_free_generic*", "mi_free_generic*"),
        .soname = "libmimalloc",
        .message = "mimalloc: ",
    },
    [PLAN_GLIBC] = {
        .id = PLAN_GLIBC,
        .name = "glibc",
        .entry_points = TABLE(LIBC_ENTRY_POINTS),
        .markers = LIST("_int_malloc", "__malloc_fork_lock_parent"),
        .usable_size = LIST("malloc_usable_size", "__malloc_usable_size"),
        .internals = LIST("__malloc_*", "__default_morecore", "__glibc_morecore", "__libc_mallopt",
                          "__libc_mallinfo*", "*ptmalloc_init*"),
        .slow_paths = LIST(NULL),
    },
    [PLAN_MUSL] = {
        .id = PLAN_MUSL,
        .name = "musl",
        .entry_points = TABLE(MUSL_ENTRY_POINTS),
        .markers = LIST("__libc_malloc_impl", "__simple_malloc", "__expand_heap"),
        .usable_size = LIST("malloc_usable_size"),
        .internals = LIST("__malloc_*", "__simple_malloc", "__expand_heap", "__bin_chunk"),
        .slow_paths = LIST(NULL),
    },
};
// clang-format on

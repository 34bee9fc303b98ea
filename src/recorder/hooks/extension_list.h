/* The entry points that allocators have beside the malloc family. Numbers are the places of
 * arguments, from one; a count of zero means that the size stands alone.
 *
 *   MAKES(name, size, count)              returns a block
 *   STORES(name, size)                    stores a block through its first argument
 *   COPIES(name)                          returns a string
 *   FREES(name)                           frees its first argument
 *   RESIZES(name, how, old, size, count)  returns the resized block
 */
#ifndef RECORDER_HOOKS_EXTENSION_LIST_H
#define RECORDER_HOOKS_EXTENSION_LIST_H

// clang-format off
#define JEMALLOC_EXTENSIONS \
    MAKES(mallocx, 1, 0) \
    RESIZES(rallocx, OR_KEEPS, 1, 2, 0) \
    RESIZES(xallocx, AND_RETURNS_SIZE, 1, 2, 0) \
    FREES(dallocx) FREES(sdallocx)

#define TCMALLOC_EXTENSIONS \
    MAKES(tc_malloc, 1, 0) MAKES(tc_malloc_skip_new_handler, 1, 0) MAKES(tc_calloc, 2, 1) \
    MAKES(tc_memalign, 2, 0) MAKES(tc_valloc, 1, 0) MAKES(tc_pvalloc, 1, 0) \
    MAKES(tc_new, 1, 0) MAKES(tc_new_nothrow, 1, 0) \
    MAKES(tc_new_aligned, 1, 0) MAKES(tc_new_aligned_nothrow, 1, 0) \
    MAKES(tc_newarray, 1, 0) MAKES(tc_newarray_nothrow, 1, 0) \
    MAKES(tc_newarray_aligned, 1, 0) MAKES(tc_newarray_aligned_nothrow, 1, 0) \
    STORES(tc_posix_memalign, 3) \
    RESIZES(tc_realloc, AS_REALLOC, 1, 2, 0) \
    FREES(tc_free) FREES(tc_free_sized) FREES(tc_cfree) \
    FREES(tc_delete) FREES(tc_delete_sized) FREES(tc_delete_nothrow) \
    FREES(tc_delete_aligned) FREES(tc_delete_sized_aligned) FREES(tc_delete_aligned_nothrow) \
    FREES(tc_deletearray) FREES(tc_deletearray_sized) FREES(tc_deletearray_nothrow) \
    FREES(tc_deletearray_aligned) FREES(tc_deletearray_sized_aligned) \
    FREES(tc_deletearray_aligned_nothrow)

/* Each of these comes plain and for a chosen heap, which is then the first argument. */
#define MI_MAKES(name, size, count) \
    MAKES(mi_##name, size, count) MAKES(mi_heap_##name, (size) + 1, (count) + !!(count))
#define MI_RESIZES(name, how, size, count) \
    RESIZES(mi_##name, how, 1, size, count) \
    RESIZES(mi_heap_##name, how, 2, (size) + 1, (count) + !!(count))
#define MI_COPIES(name) COPIES(mi_##name) COPIES(mi_heap_##name)

#define MIMALLOC_EXTENSIONS \
    MI_MAKES(malloc, 1, 0) MI_MAKES(malloc_small, 1, 0) MI_MAKES(mallocn, 2, 1) \
    MI_MAKES(malloc_aligned, 1, 0) MI_MAKES(malloc_aligned_at, 1, 0) \
    MI_MAKES(zalloc, 1, 0) MI_MAKES(zalloc_aligned, 1, 0) MI_MAKES(zalloc_aligned_at, 1, 0) \
    MI_MAKES(calloc, 2, 1) MI_MAKES(calloc_aligned, 2, 1) MI_MAKES(calloc_aligned_at, 2, 1) \
    MAKES(mi_zalloc_small, 1, 0) MAKES(mi_memalign, 2, 0) MAKES(mi_aligned_alloc, 2, 0) \
    MAKES(mi_valloc, 1, 0) MAKES(mi_pvalloc, 1, 0) \
    MAKES(mi_new, 1, 0) MAKES(mi_new_nothrow, 1, 0) MAKES(mi_new_n, 2, 1) \
    MAKES(mi_new_aligned, 1, 0) MAKES(mi_new_aligned_nothrow, 1, 0) \
    MAKES(mi_heap_alloc_new, 2, 0) MAKES(mi_heap_alloc_new_n, 3, 2) \
    STORES(mi_posix_memalign, 3) \
    MI_COPIES(strdup) MI_COPIES(strndup) \
    MI_RESIZES(realloc, OR_KEEPS, 2, 0) MI_RESIZES(reallocn, OR_KEEPS, 3, 2) \
    MI_RESIZES(reallocf, OR_FREES, 2, 0) \
    MI_RESIZES(realloc_aligned, OR_KEEPS, 2, 0) MI_RESIZES(realloc_aligned_at, OR_KEEPS, 2, 0) \
    MI_RESIZES(rezalloc, OR_KEEPS, 2, 0) MI_RESIZES(recalloc, OR_KEEPS, 3, 2) \
    MI_RESIZES(rezalloc_aligned, OR_KEEPS, 2, 0) MI_RESIZES(rezalloc_aligned_at, OR_KEEPS, 2, 0) \
    MI_RESIZES(recalloc_aligned, OR_KEEPS, 3, 2) MI_RESIZES(recalloc_aligned_at, OR_KEEPS, 3, 2) \
    RESIZES(mi_expand, OR_KEEPS, 1, 2, 0) RESIZES(mi_reallocarray, OR_KEEPS, 1, 3, 2) \
    RESIZES(mi_new_realloc, OR_THROWS, 1, 2, 0) RESIZES(mi_new_reallocn, OR_THROWS, 1, 3, 2) \
    FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size) FREES(mi_free_aligned) \
    FREES(mi_free_size_aligned)

/* What any allocator may define in place of libc's or the C++ runtime's, besides the operators. */
#define REPLACED_FUNCTIONS \
    FREES(free_sized) FREES(free_aligned_sized) FREES(cfree) COPIES(strdup) COPIES(strndup)
// clang-format on

#endif

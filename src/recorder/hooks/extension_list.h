/* The entry points that allocators have beside the malloc family. Numbers are the places of
 * arguments, from one; a count of zero means that the size stands alone.
 *
 *   MAKES(name, size, count)              returns a block
 *   STORES(name, size)                    stores a block through its first argument
 *   COPIES(name)                          returns a string
 *   COPIES_WIDE(name)                     returns a wide string
 *   STORES_COPY(name)                     stores a string through its first argument
 *   FILLS_OR_COPIES(name, buffer)         returns a string, which is new if it was given no buffer
 *   FREES(name)                           frees its first argument
 *   RESIZES(name, how, old, size, count)  returns the resized block
 */
#ifndef RECORDER_HOOKS_EXTENSION_LIST_H
#define RECORDER_HOOKS_EXTENSION_LIST_H

// clang-format off
#define JEMALLOC_EXTENSIONS_WITH(prefix) \
    MAKES(prefix##mallocx, 1, 0) \
    RESIZES(prefix##rallocx, OR_KEEPS, 1, 2, 0) \
    RESIZES(prefix##xallocx, AND_RETURNS_SIZE, 1, 2, 0) \
    FREES(prefix##dallocx) FREES(prefix##sdallocx)

#define JEMALLOC_EXTENSIONS JEMALLOC_EXTENSIONS_WITH()

/* Built with a prefix, jemalloc stands beside glibc's allocator and not in its place. */
#define PREFIXED_JEMALLOC_EXTENSIONS \
    JEMALLOC_EXTENSIONS_WITH(je_) \
    MAKES(je_malloc, 1, 0) MAKES(je_calloc, 2, 1) MAKES(je_aligned_alloc, 2, 0) \
    MAKES(je_memalign, 2, 0) MAKES(je_valloc, 1, 0) MAKES(je_pvalloc, 1, 0) \
    STORES(je_posix_memalign, 3) \
    RESIZES(je_realloc, AS_REALLOC, 1, 2, 0) \
    FREES(je_free) FREES(je_free_sized) FREES(je_free_aligned_sized)

#define TCMALLOC_EXTENSIONS \
    MAKES(tc_malloc, 1, 0) MAKES(tc_malloc_skip_new_handler, 1, 0) MAKES(tc_calloc, 2, 1) \
    MAKES(tc_memalign, 2, 0) MAKES(tc_valloc, 1, 0) MAKES(tc_pvalloc, 1, 0) \
    MAKES(tc_new, 1, 0) MAKES(tc_new_nothrow, 1, 0) \
    MAKES(tc_new_aligned, 1, 0) MAKES(tc_new_aligned_nothrow, 1, 0) \
    MAKES(tc_newarray, 1, 0) MAKES(tc_newarray_nothrow, 1, 0) \
    MAKES(tc_newarray_aligned, 1, 0) MAKES(tc_newarray_aligned_nothrow, 1, 0) \
    STORES(tc_posix_memalign, 3) \
    RESIZES(tc_realloc, AS_REALLOC, 1, 2, 0) \
    FREES(tc_free) FREES(tc_free_sized) FREES(tc_free_aligned_sized) FREES(tc_cfree) \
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
    MI_MAKES(zalloc_small, 1, 0) MAKES(mi_memalign, 2, 0) MAKES(mi_aligned_alloc, 2, 0) \
    MAKES(mi_valloc, 1, 0) MAKES(mi_pvalloc, 1, 0) \
    MAKES(mi_new, 1, 0) MAKES(mi_new_nothrow, 1, 0) MAKES(mi_new_n, 2, 1) \
    MAKES(mi_new_aligned, 1, 0) MAKES(mi_new_aligned_nothrow, 1, 0) \
    MAKES(mi_heap_alloc_new, 2, 0) MAKES(mi_heap_alloc_new_n, 3, 2) MAKES(mi_heap_try_new, 2, 0) \
    MAKES(mi_umalloc, 1, 0) MAKES(mi_umalloc_small, 1, 0) MAKES(mi_umalloc_aligned, 1, 0) \
    MAKES(mi_ucalloc, 2, 1) MAKES(mi_uzalloc_small, 1, 0) MAKES(mi_uzalloc_aligned, 1, 0) \
    MAKES(mi_theap_malloc, 2, 0) MAKES(mi_theap_malloc_small, 2, 0) \
    MAKES(mi_theap_malloc_aligned, 2, 0) MAKES(mi_theap_calloc, 3, 2) \
    MAKES(mi_theap_zalloc, 2, 0) MAKES(mi_theap_zalloc_small, 2, 0) \
    MAKES(mi_theap_zalloc_aligned, 2, 0) MAKES(mi_theap_alloc_new, 2, 0) \
    MAKES(mi_theap_alloc_new_n, 3, 2) MAKES(mi_theap_alloc_new_nothrow, 2, 0) \
    STORES(mi_posix_memalign, 3) \
    MI_COPIES(strdup) MI_COPIES(strndup) COPIES(mi_mbsdup) COPIES_WIDE(mi_wcsdup) \
    STORES_COPY(mi_dupenv_s) FILLS_OR_COPIES(mi_realpath, 2) FILLS_OR_COPIES(mi_heap_realpath, 3) \
    MI_RESIZES(realloc, OR_KEEPS, 2, 0) MI_RESIZES(reallocn, OR_KEEPS, 3, 2) \
    MI_RESIZES(reallocf, OR_FREES, 2, 0) \
    MI_RESIZES(realloc_aligned, OR_KEEPS, 2, 0) MI_RESIZES(realloc_aligned_at, OR_KEEPS, 2, 0) \
    MI_RESIZES(rezalloc, OR_KEEPS, 2, 0) MI_RESIZES(recalloc, OR_KEEPS, 3, 2) \
    MI_RESIZES(rezalloc_aligned, OR_KEEPS, 2, 0) MI_RESIZES(rezalloc_aligned_at, OR_KEEPS, 2, 0) \
    MI_RESIZES(recalloc_aligned, OR_KEEPS, 3, 2) MI_RESIZES(recalloc_aligned_at, OR_KEEPS, 3, 2) \
    RESIZES(mi_expand, OR_KEEPS, 1, 2, 0) RESIZES(mi_reallocarray, OR_KEEPS, 1, 3, 2) \
    RESIZES(mi_new_realloc, OR_THROWS, 1, 2, 0) RESIZES(mi_new_reallocn, OR_THROWS, 1, 3, 2) \
    RESIZES(mi__expand, OR_KEEPS, 1, 2, 0) RESIZES(mi_urealloc, OR_KEEPS, 1, 2, 0) \
    RESIZES(mi_aligned_recalloc, OR_KEEPS, 1, 3, 2) \
    RESIZES(mi_aligned_offset_recalloc, OR_KEEPS, 1, 3, 2) \
    RESIZES(mi_theap_realloc, OR_KEEPS, 2, 3, 0) RESIZES(mi_theap_rezalloc, OR_KEEPS, 2, 3, 0) \
    RESIZES(mi_reallocarr, THROUGH_POINTER, 1, 3, 2) \
    FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size) FREES(mi_free_aligned) \
    FREES(mi_free_size_aligned) FREES(mi_ufree) FREES(mi_free_small) FREES(mi_free_small_nonnull) \
    FREES(mi_free_small_local) FREES(mi_free_small_local_nonnull)

/* What any allocator may define in place of libc's or the C++ runtime's, besides the operators. */
#define REPLACED_FUNCTIONS \
    FREES(free_sized) FREES(free_aligned_sized) FREES(cfree) FREES(__libc_cfree) FREES(vfree) \
    COPIES(strdup) COPIES(strndup) STORES(__posix_memalign, 3) \
    MAKES(__libc_memalign, 2, 0) MAKES(__libc_valloc, 1, 0) MAKES(__libc_pvalloc, 1, 0) \
    RESIZES(reallocf, OR_FREES, 1, 2, 0) RESIZES(reallocarr, THROUGH_POINTER, 1, 3, 2)
// clang-format on

#endif

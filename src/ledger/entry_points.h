/* The entry points of the known allocators, as rows of `struct entry_point`.
 *
 * The recorder looks for them among shared libraries' exports, and the tool in symbol tables.
 */
#ifndef LEDGER_ENTRY_POINTS_H
#define LEDGER_ENTRY_POINTS_H

#include "ledger/entry_shape.h"
#include "ledger/layout.h"

struct entry_point {
    char name[42]; /* An empty one ends a table. */
    struct entry_shape shape;
};

// clang-format off
#define ENTRY_POINT(name, kind, call, size, count, old, may_throw) \
    {#name, {ENTRY_##kind, LEDGER_CALL_##call, size, count, old, may_throw}},
#define EXTENSION(name, kind, size, count, old) ENTRY_POINT(name, kind, EXTENSION, size, count, old, 0)
#define THROWS(name, kind, size, count, old) ENTRY_POINT(name, kind, EXTENSION, size, count, old, 1)
#define MAKES(name, size, count) EXTENSION(name, MAKES, size, count, 0)
#define STORES(name, size) EXTENSION(name, STORES, size, 0, 0)
#define COPIES(name) EXTENSION(name, COPIES, 0, 0, 0)
#define FREES(name) EXTENSION(name, FREES, 0, 0, 1)
#define MOVES(name, kind, old, size, count) EXTENSION(name, kind, size, count, old)

/* jemalloc has these and the next two lists under its prefix, if it was built with one. */
#define MALLOC_ENTRY_POINTS \
    ENTRY_POINT(malloc, MAKES, MALLOC, 1, 0, 0, 0) \
    ENTRY_POINT(calloc, MAKES, CALLOC, 2, 1, 0, 0) \
    ENTRY_POINT(realloc, REALLOCATES, REALLOC, 2, 0, 1, 0) \
    ENTRY_POINT(reallocarray, REALLOCATES, REALLOCARRAY, 3, 2, 1, 0) \
    ENTRY_POINT(posix_memalign, STORES, POSIX_MEMALIGN, 3, 0, 0, 0) \
    ENTRY_POINT(aligned_alloc, MAKES, ALIGNED_ALLOC, 2, 0, 0, 0) \
    ENTRY_POINT(memalign, MAKES, MEMALIGN, 2, 0, 0, 0) \
    ENTRY_POINT(valloc, MAKES, VALLOC, 1, 0, 0, 0) \
    ENTRY_POINT(pvalloc, MAKES, PVALLOC, 1, 0, 0, 0) \
    FREES(free)

#define SIZED_FREE_ENTRY_POINTS FREES(free_sized) FREES(free_aligned_sized)

/* Those that end in _with_usize are Redis's. */
#define JEMALLOC_ENTRY_POINTS \
    MAKES(mallocx, 1, 0) MOVES(rallocx, RESIZES, 1, 2, 0) MOVES(xallocx, RESIZES_IN_PLACE, 1, 2, 0) \
    FREES(dallocx) FREES(sdallocx) \
    ENTRY_POINT(malloc_with_usize, MAKES, MALLOC, 1, 0, 0, 0) \
    ENTRY_POINT(calloc_with_usize, MAKES, CALLOC, 2, 1, 0, 0) \
    ENTRY_POINT(realloc_with_usize, REALLOCATES, REALLOC, 2, 0, 1, 0) \
    FREES(free_with_usize)

#define TCMALLOC_ENTRY_POINTS \
    MAKES(tc_malloc, 1, 0) MAKES(tc_malloc_skip_new_handler, 1, 0) MAKES(tc_calloc, 2, 1) \
    MAKES(tc_memalign, 2, 0) MAKES(tc_valloc, 1, 0) MAKES(tc_pvalloc, 1, 0) \
    THROWS(tc_new, MAKES, 1, 0, 0) THROWS(tc_new_nothrow, MAKES, 1, 0, 0) \
    THROWS(tc_new_aligned, MAKES, 1, 0, 0) THROWS(tc_new_aligned_nothrow, MAKES, 1, 0, 0) \
    THROWS(tc_newarray, MAKES, 1, 0, 0) THROWS(tc_newarray_nothrow, MAKES, 1, 0, 0) \
    THROWS(tc_newarray_aligned, MAKES, 1, 0, 0) \
    THROWS(tc_newarray_aligned_nothrow, MAKES, 1, 0, 0) STORES(tc_posix_memalign, 3) \
    MOVES(tc_realloc, REALLOCATES, 1, 2, 0) FREES(tc_free) FREES(tc_free_sized) \
    FREES(tc_free_aligned_sized) FREES(tc_cfree) FREES(tc_delete) FREES(tc_delete_sized) \
    FREES(tc_delete_nothrow) FREES(tc_delete_aligned) FREES(tc_delete_sized_aligned) \
    FREES(tc_delete_aligned_nothrow) FREES(tc_deletearray) FREES(tc_deletearray_sized) \
    FREES(tc_deletearray_nothrow) FREES(tc_deletearray_aligned) \
    FREES(tc_deletearray_sized_aligned) FREES(tc_deletearray_aligned_nothrow)

/* Each of these comes plain and for a chosen heap, which is then the first argument. */
#define MI_MAKES(name, size, count) \
    MAKES(mi_##name, size, count) MAKES(mi_heap_##name, (size) + 1, (count) + !!(count))
#define MI_MOVES(name, how, size, count) \
    MOVES(mi_##name, how, 1, size, count) \
    MOVES(mi_heap_##name, how, 2, (size) + 1, (count) + !!(count))
#define MI_COPIES(name) COPIES(mi_##name) COPIES(mi_heap_##name)

#define MIMALLOC_ENTRY_POINTS \
    MI_MAKES(malloc, 1, 0) MI_MAKES(malloc_small, 1, 0) MI_MAKES(mallocn, 2, 1) \
    MI_MAKES(malloc_aligned, 1, 0) MI_MAKES(malloc_aligned_at, 1, 0) MI_MAKES(zalloc, 1, 0) \
    MI_MAKES(zalloc_aligned, 1, 0) MI_MAKES(zalloc_aligned_at, 1, 0) MI_MAKES(calloc, 2, 1) \
    MI_MAKES(calloc_aligned, 2, 1) MI_MAKES(calloc_aligned_at, 2, 1) MI_MAKES(zalloc_small, 1, 0) \
    MAKES(mi_memalign, 2, 0) MAKES(mi_aligned_alloc, 2, 0) MAKES(mi_valloc, 1, 0) \
    MAKES(mi_pvalloc, 1, 0) THROWS(mi_new, MAKES, 1, 0, 0) THROWS(mi_new_nothrow, MAKES, 1, 0, 0) \
    THROWS(mi_new_n, MAKES, 2, 1, 0) THROWS(mi_new_aligned, MAKES, 1, 0, 0) \
    THROWS(mi_new_aligned_nothrow, MAKES, 1, 0, 0) THROWS(mi_heap_alloc_new, MAKES, 2, 0, 0) \
    THROWS(mi_heap_alloc_new_n, MAKES, 3, 2, 0) THROWS(mi_heap_try_new, MAKES, 2, 0, 0) \
    MAKES(mi_umalloc, 1, 0) MAKES(mi_umalloc_small, 1, 0) MAKES(mi_umalloc_aligned, 1, 0) \
    MAKES(mi_ucalloc, 2, 1) MAKES(mi_uzalloc_small, 1, 0) MAKES(mi_uzalloc_aligned, 1, 0) \
    MAKES(mi_theap_malloc, 2, 0) MAKES(mi_theap_malloc_small, 2, 0) \
    MAKES(mi_theap_malloc_aligned, 2, 0) MAKES(mi_theap_calloc, 3, 2) \
    MAKES(mi_theap_zalloc, 2, 0) MAKES(mi_theap_zalloc_small, 2, 0) \
    MAKES(mi_theap_zalloc_aligned, 2, 0) THROWS(mi_theap_alloc_new, MAKES, 2, 0, 0) \
    THROWS(mi_theap_alloc_new_n, MAKES, 3, 2, 0) \
    THROWS(mi_theap_alloc_new_nothrow, MAKES, 2, 0, 0) STORES(mi_posix_memalign, 3) \
    MI_COPIES(strdup) MI_COPIES(strndup) COPIES(mi_mbsdup) \
    EXTENSION(mi_wcsdup, COPIES_WIDE, 0, 0, 0) EXTENSION(mi_dupenv_s, STORES_COPY, 0, 0, 0) \
    EXTENSION(mi_realpath, COPIES, 0, 0, 2) EXTENSION(mi_heap_realpath, COPIES, 0, 0, 3) \
    MI_MOVES(realloc, RESIZES, 2, 0) MI_MOVES(reallocn, RESIZES, 3, 2) \
    MI_MOVES(reallocf, RESIZES_OR_FREES, 2, 0) MI_MOVES(realloc_aligned, RESIZES, 2, 0) \
    MI_MOVES(realloc_aligned_at, RESIZES, 2, 0) MI_MOVES(rezalloc, RESIZES, 2, 0) \
    MI_MOVES(recalloc, RESIZES, 3, 2) MI_MOVES(rezalloc_aligned, RESIZES, 2, 0) \
    MI_MOVES(rezalloc_aligned_at, RESIZES, 2, 0) MI_MOVES(recalloc_aligned, RESIZES, 3, 2) \
    MI_MOVES(recalloc_aligned_at, RESIZES, 3, 2) MOVES(mi_expand, RESIZES, 1, 2, 0) \
    MOVES(mi_reallocarray, RESIZES, 1, 3, 2) THROWS(mi_new_realloc, RESIZES, 2, 0, 1) \
    THROWS(mi_new_reallocn, RESIZES, 3, 2, 1) MOVES(mi__expand, RESIZES, 1, 2, 0) \
    MOVES(mi_urealloc, RESIZES, 1, 2, 0) MOVES(mi_aligned_recalloc, RESIZES, 1, 3, 2) \
    MOVES(mi_aligned_offset_recalloc, RESIZES, 1, 3, 2) MOVES(mi_theap_realloc, RESIZES, 2, 3, 0) \
    MOVES(mi_theap_rezalloc, RESIZES, 2, 3, 0) MOVES(mi_reallocarr, RESIZES_STORED, 1, 3, 2) \
    FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size) FREES(mi_free_aligned) \
    FREES(mi_free_size_aligned) FREES(mi_ufree) FREES(mi_free_small) FREES(mi_free_small_nonnull) \
    FREES(mi_free_small_local) FREES(mi_free_small_local_nonnull)

/* What any allocator may define in place of libc's, besides the malloc family. */
#define REPLACED_ENTRY_POINTS \
    FREES(cfree) FREES(__libc_cfree) FREES(vfree) COPIES(strdup) COPIES(strndup) \
    STORES(__posix_memalign, 3) MAKES(__libc_memalign, 2, 0) MAKES(__libc_valloc, 1, 0) \
    MAKES(__libc_pvalloc, 1, 0) \
    MOVES(reallocf, RESIZES_OR_FREES, 1, 2, 0) MOVES(reallocarr, RESIZES_STORED, 1, 3, 2)

/* X(name, enum ledger_call, whether the second argument is an alignment) */
#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm, NEW, false)                                                                           \
    X(_ZnwmRKSt9nothrow_t, NEW, false)                                                             \
    X(_ZnwmSt11align_val_t, NEW, true)                                                             \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, NEW, true)                                               \
    X(_Znam, NEW_ARRAY, false)                                                                     \
    X(_ZnamRKSt9nothrow_t, NEW_ARRAY, false)                                                       \
    X(_ZnamSt11align_val_t, NEW_ARRAY, true)                                                       \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, NEW_ARRAY, true)

#define DELETE_OPERATORS(X)                                                                        \
    X(_ZdlPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPv)                                                                                      \
    X(_ZdaPvm)                                                                                     \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define NEW_ENTRY_POINT(name, call, aligned) ENTRY_POINT(name, MAKES, call, 1, 0, 0, 1)
#define OPERATOR_ENTRY_POINTS NEW_OPERATORS(NEW_ENTRY_POINT) DELETE_OPERATORS(FREES)
// clang-format on

#endif

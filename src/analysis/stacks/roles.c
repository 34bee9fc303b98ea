#include "analysis/stacks/roles.h"

#include "base/text.h"

#include <string.h>

/* In these lists a final * stands for any ending. */

static const char *const start_up_functions[] = {
    "_start",   "__libc_start_*", "__libc_init_first", "libc_start_main_stage2",
    "__clone*", "__GI___clone*",  "_dl_start*",        "std::rt::lang_start*",
    NULL};

/* Only in libc: programs use these names too. */
static const char *const thread_starters[] = {"start_thread", "thread_start", "clone3",
                                              "start",        "start_c11",    NULL};

static const char *const allocator_functions[] = {"operator new*",
                                                  "operator delete*",
                                                  "heapledger_pool_alloc*",
                                                  "__rust_alloc*",
                                                  "__rust_realloc",
                                                  "__rust_dealloc",
                                                  "__rdl_*",
                                                  "__rg_*",
                                                  "__rustc::*",
                                                  "PyMem_*",
                                                  "_PyMem_*",
                                                  "_PyObject_New*",
                                                  "_PyObject_GC_New*",
                                                  "_PyObject_GC_Resize",
                                                  "PyType_GenericAlloc",
                                                  "_PyType_AllocNoTrack",
                                                  "gc_alloc",
                                                  "pymalloc_*",
                                                  "g_slice_*",
                                                  "g_strdup*",
                                                  "g_strconcat",
                                                  "sqlite3DbMalloc*",
                                                  "dbMallocRawFinish",
                                                  "dbReallocFinish",
                                                  "mallocWithAlarm",
                                                  "luaM_*",
                                                  "l_alloc",
                                                  "jv_mem_*",
                                                  "ngx_alloc",
                                                  "ngx_palloc*",
                                                  "ngx_pnalloc",
                                                  "palloc*",
                                                  "xmallocz*",
                                                  "do_xmalloc*",
                                                  "_obstack_*",
                                                  "arrow::memory_pool::*",
                                                  "arrow::BaseMemoryPoolImpl*",
                                                  "arrow::MimallocAllocator::*",
                                                  "arrow::SystemAllocator::*",
                                                  "arrow::PoolBuffer::*",
                                                  "arrow::AllocateBuffer",
                                                  "arrow::AllocateResizableBuffer",
                                                  "llvm::allocate_buffer",
                                                  "llvm::BumpPtrAllocator*",
                                                  "llvm::MallocAllocator*",
                                                  "llvm::AllocatorBase*",
                                                  NULL};

static const char *const runtime_functions[] = {"std::*",
                                                "__gnu_cxx::*",
                                                "__cxxabiv1::*",
                                                "__cxa_*",
                                                "__gthread_*",
                                                "__rust_try",
                                                "absl::container_internal::*",
                                                "llvm::SmallVector*",
                                                "llvm::SmallPtrSet*",
                                                "llvm::DenseMap*",
                                                "llvm::SmallDenseMap*",
                                                "llvm::StringMap*",
                                                "llvm::FoldingSetBase::*",
                                                NULL};

/* For programs that have GLib built in. */
static const char *const glib_containers[] = {"g_array_*",       "g_ptr_array_*",
                                              "g_byte_array_*",  "g_bytes_*",
                                              "g_hash_table_*",  "g_list_*",
                                              "g_slist_*",       "g_queue_*",
                                              "g_async_queue_*", "g_sequence_*",
                                              "g_string_*",      "g_tree_*",
                                              "g_node_*",        NULL};

static const char *const rust_runtime_functions[] = {"alloc::*", "core::*", "hashbrown::*", NULL};

static const char *const runtime_modules[] = {"libc.so*",         "libc-2.*",
                                              "ld-linux*",        "ld-musl-*",
                                              "ld-2.*",           "libpthread*",
                                              "libdl.so*",        "libdl-2.*",
                                              "libgcc_s.*",       "libstdc++.*",
                                              "libc++.*",         "libc++abi.*",
                                              "libstd-*",         "libjemalloc*",
                                              "libtcmalloc*",     "libmimalloc*",
                                              "libheapledger*",   "libgfortran.*",
                                              "libquadmath.*",    "libglib-2.0.*",
                                              "libgobject-2.0.*", NULL};

/* An xmalloc-like is named anything, then one of the verbs, then any of the qualifiers. */
static const char *const allocator_verbs[] = {"malloc", "calloc",  "realloc", "zalloc",   "xalloc",
                                              "strdup", "strndup", "memdup",  "memalign", NULL};
static const char *const allocator_qualifiers[] = {
    "_",       "0",       "2",   "64",  "array", "aligned", "usable",   "internal", "impl",
    "zero",    "checked", "or",  "die", "abort", "fail",    "free",     "raw",      "safe",
    "wrapper", "nofail",  "num", "n",   "with",  "usize",   "fastpath", "x",        NULL};

bool name_is_listed(const char *name, const char *const *list)
{
    for (; *list; list++) {
        size_t same = 0;
        while (name[same] && name[same] == (*list)[same])
            same++;
        if ((*list)[same] == '*' || (*list)[same] == name[same])
            return true;
    }
    return false;
}

/* Returns what follows the word of `words` that `text` starts with, in any case, or NULL. */
static const char *skip_word(const char *text, const char *const *words)
{
    char initial = (char)(g_ascii_isupper(*text) ? *text - 'A' + 'a' : *text);
    for (; *words; words++)
        if (**words == initial && g_ascii_strncasecmp(text, *words, strlen(*words)) == 0)
            return text + strlen(*words);
    return NULL;
}

static bool is_named_like_malloc(const char *name)
{
    const char *colon = strrchr(name, ':');
    name = colon ? colon + 1 : name;
    if (strcmp(name, "operator new") == 0 || strcmp(name, "operator new[]") == 0)
        return true;
    if (!strstr(name, "lloc") && !strstr(name, "up") && !strstr(name, "lign"))
        return false;
    if (strcasestr(name, "prealloc"))
        return false;
    for (const char *at = name; *at; at++)
        for (const char *rest = skip_word(at, allocator_verbs); rest;
             rest = skip_word(rest, allocator_qualifiers))
            if (*rest == '\0')
                return true;
    return false;
}

enum role role_of_function(const char *name, const char *stripped, bool returns_no_block)
{
    if (name_is_listed(stripped, start_up_functions))
        return ROLE_START_UP;
    if (name_is_listed(stripped, allocator_functions) || strstr(name, "::GlobalAlloc>::") ||
        (!returns_no_block && is_named_like_malloc(stripped)))
        return ROLE_ALLOCATOR;
    if (g_str_has_suffix(stripped, "::__rust_begin_short_backtrace"))
        return ROLE_HOST;
    if (name_is_listed(stripped, runtime_functions) || name_is_listed(stripped, glib_containers))
        return ROLE_RUNTIME;
    /* A C++ program may have a namespace `core` too, but its names end in parameters. */
    if (name_is_listed(stripped, rust_runtime_functions)) {
        const char *parenthesis = strrchr(name, ')');
        return parenthesis && !strchr(parenthesis, '>') ? ROLE_OWN : ROLE_RUNTIME;
    }
    return ROLE_OWN;
}

enum role role_in_runtime_module(const char *name)
{
    return name_is_listed(name, thread_starters) ? ROLE_START_UP : ROLE_RUNTIME;
}

enum role role_of_file(const char *path)
{
    bool standard = g_str_has_prefix(path, "/rustc/") || g_str_has_prefix(path, "/rust/deps/") ||
                    strstr(path, "/include/c++/") || strstr(path, "/include/glib-2.0/") ||
                    strstr(path, "/include/python3") || strstr(path, "/include/pybind11/") ||
                    (g_str_has_prefix(path, "/usr/include/") && strstr(path, "/bits/"));
    return standard ? ROLE_RUNTIME : ROLE_OWN;
}

enum role role_of_module(const char *path)
{
    return name_is_listed(text_basename(path), runtime_modules) ? ROLE_RUNTIME : ROLE_OWN;
}

/* glibc's libc.so is a linker script, and is never loaded. */
bool module_is_musl(const char *path)
{
    return name_is_listed(text_basename(path), (const char *const[]){"ld-musl-*", "libc.so", NULL});
}

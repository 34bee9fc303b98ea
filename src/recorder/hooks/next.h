/* The functions that the exported hooks forward to: the program's own, as it would bind them. */
#ifndef RECORDER_HOOKS_NEXT_H
#define RECORDER_HOOKS_NEXT_H

#include "recorder/lifecycle/startup.h"
#include "recorder/loader/loaded.h"
#include "recorder/loader/redirect.h"
#include "recorder/support/compiler.h"

#include <dlfcn.h>
#include <malloc.h>
#include <mcheck.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer's names
void __lsan_ignore_object(const void *address);
void __lsan_disable(void);
void __lsan_enable(void);
void __lsan_register_root_region(const void *start, size_t size);
void __lsan_unregister_root_region(const void *start, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

// clang-format off
/* A library opened with RTLD_DEEPBIND must reach these hooks too. */
#define MEMORY_HOOKS(X) \
    X(malloc) X(free) X(calloc) X(realloc) X(reallocarray) X(posix_memalign) X(aligned_alloc) \
    X(memalign) X(valloc) X(pvalloc) X(mmap) X(mmap64) X(munmap) X(mremap) X(brk) X(sbrk)

#define OTHER_HOOKS(X) \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen) \
    X(confstr) X(mlockall) X(prctl) X(_exit) X(mtrace) X(muntrace) \
    X(sigaltstack) X(swapcontext) X(setcontext) X(__lsan_ignore_object) \
    X(__lsan_disable) X(__lsan_enable) X(__lsan_register_root_region) X(__lsan_unregister_root_region)
// clang-format on

#define NEXT_MEMBER(name)                                                                          \
    __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses): a declaration

struct next {
    MEMORY_HOOKS(NEXT_MEMBER)
    OTHER_HOOKS(NEXT_MEMBER)
    const struct link_map *libc;
    /* The library that malloc is forwarded to, unless that is glibc. */
    const struct link_map *allocator;
    /* A module whose malloc is bound in place of the hook, or NULL. */
    const struct link_map *own_malloc;
};

extern INTERNAL struct next next;

/* Calls may come before the recorder's constructor. */
#define NEXT(name) (LIKELY(next.name) ? next.name : (startup(), next.name))

/* Fills in `next`. It allocates nothing and calls no hook. */
void next_bind(void);

/* Whether malloc, calloc and realloc are known to call no other hooked function. */
bool next_allocator_is_flat(void);

/* Adds the hooks above, for the calls that no exported name catches. */
void next_redirect(struct redirections *list);

/* Adds a hook for one of libc's functions, and returns that function, or NULL. */
void *next_redirect_libc(struct redirections *list, const char *name, void *hook);

#endif

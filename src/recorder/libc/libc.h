/* What the recorder assumes of the program's libc, and of the loader that came with it.
 *
 * One build, made against glibc, runs on either libc. Nothing here allocates or takes a lock,
 * unless it says so.
 */
#ifndef RECORDER_LIBC_LIBC_H
#define RECORDER_LIBC_LIBC_H

#include "ledger/hold_layout.h"
#include "recorder/support/compiler.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

/* The loader. These may be called at any time. */

bool libc_is_musl(void);

/* The executable, which heads the list of modules. */
const struct link_map *libc_first_module(void);

/* The bias of the loader's own module. */
uintptr_t libc_loader_base(void);

/* The executable's program headers. */
const Elf64_Phdr *libc_program_headers(size_t *count);

/* Where the first thread's stack began: argc, followed by the arguments and the environment. */
uintptr_t *libc_initial_stack(void);

/* The libc. */

typedef void libc_handler(void);

/* Where a thread's memory lies around the address that pthread_self() returns. */
struct libc_threads {
    struct held_thread_list list;
    size_t storage_size; /* Of static TLS and the descriptor together. */
};

struct libc {
    /* A name that only this libc's module exports. */
    const char *mark;
    /* All zero if it is unknown. */
    struct libc_threads (*measure_threads)(const struct link_map *module);
    /* The calling thread's. Both are empty for the first thread, and wherever the stack ends at the
     * storage that has been measured. */
    struct hold_range (*own_stack)(void), (*own_storage)(void);
    /* Sets the number of an interrupted system call, where its instruction does not show that. */
    void (*name_call)(struct hold_call *call, const ucontext_t *context);
    /* Call before the recorder first handles a signal behind libc's back. */
    void (*announce_handler)(int number);
    /* These may allocate. The last is for a function to run at exit(), as late as can be. */
    int (*at_fork)(libc_handler *prepare, libc_handler *parent, libc_handler *child);
    int (*at_quick_exit)(libc_handler *function);
    int (*after_destructors)(void (*function)(void *));
};

extern INTERNAL const struct libc libc_glibc, libc_musl;

static inline const struct libc *libc_in_use(void)
{
    return libc_is_musl() ? &libc_musl : &libc_glibc;
}

#endif

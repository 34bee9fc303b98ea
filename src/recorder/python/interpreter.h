/* The process's CPython: its module, its version and the few functions that the recorder calls.
 *
 * A module that exports PyMem_SetAllocator is awaited until it has made an interpreter. By then
 * it has chosen its allocators, and has made no object yet. It is awaited again after finalizing.
 */
#ifndef RECORDER_PYTHON_INTERPRETER_H
#define RECORDER_PYTHON_INTERPRETER_H

#include "ledger/python_layout.h"
#include "recorder/loader/loaded.h"
#include "recorder/python/layout.h"

#include <stdatomic.h>

/* PyMemAllocatorEx */
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

enum { PYTHON_INCARNATIONS = 1024 };

struct interpreter {
    struct range awaited; /* The module, while a call from it should run `on_call`. */
    void (*on_call)(void);
    bool is_wanted;
    const struct link_map *module;
    struct python_layout layout;
    uintptr_t code_type;

    uintptr_t (*current_thread)(void); /* That which holds the GIL. */
    uintptr_t (*own_thread)(void);
    uintptr_t (*main_interpreter)(void);
    uintptr_t (*newest_interpreter)(void);
    int (*is_finalizing)(void);
    void (*get_allocator)(int domain, struct python_allocator *allocator);
    void (*set_allocator)(int domain, struct python_allocator *allocator);

    struct ledger_python description;

    /* A new code object may take a dead one's address. These count deaths: all, and by address. */
    _Atomic uint32_t deaths, incarnations[PYTHON_INCARNATIONS];
};

extern INTERNAL struct interpreter interpreter;

/* Awaits the module if it is the process's first CPython, and one is wanted. */
void interpreter_consider(const struct loaded_module *module);

/* Forgets the module if it is this one, which has been unloaded. */
void interpreter_note_unload(const void *link_map);

/* Fills in the rest, for an awaited module. Returns whether Python's stacks can be read. */
bool interpreter_examine(void);

static ALWAYS_INLINE void interpreter_note_call(uintptr_t pc)
{
    if (UNLIKELY(range_holds(interpreter.awaited, pc)))
        interpreter.on_call();
}

static inline bool interpreter_holds(uintptr_t address)
{
    const struct ledger_range *module = &interpreter.description.module;
    return range_holds((struct range){module->start, module->end}, address);
}

static inline void interpreter_await(void)
{
    const struct ledger_range *module = &interpreter.description.module;
    interpreter.awaited = (struct range){module->start, module->end};
}

static ALWAYS_INLINE _Atomic uint32_t *interpreter_incarnation(uintptr_t code)
{
    return &interpreter.incarnations[code / 16 % PYTHON_INCARNATIONS];
}

#endif

/* The recorder's thread-local words. They are few, so that the library can be loaded late. */
#ifndef RECORDER_SUPPORT_TLS_H
#define RECORDER_SUPPORT_TLS_H

#include "recorder/support/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct event_tls {
    const void *moving; /* The address that this thread has announced, or NULL. */
    uint32_t thread_id, generation;
    uint32_t lsan_disabled; /* Calls of __lsan_disable() that have not been undone. */
    bool inside_call;       /* It may stay set after a throw. */
};

/* A value of `muted`, besides true and false. */
enum { MUTED_IN_ALLOCATOR = 2 };

struct tls {
    struct thread *ready;   /* `own`, except while it is in use. */
    struct thread *own;     /* NULL before the first call and after the thread's destructors. */
    const void *last_block; /* The newest block, until the next allocation begins. */
    uintptr_t handed_on;    /* See bad_free_hand_on(). */
    uint64_t bytes_to_sample;
    uint64_t passed_blocks; /* Those that sampling has not picked. */
    const void *moved;      /* What the latest realloc was given. */
    void *exec_memory;      /* Holds a new environment for exec. */
    uint32_t exec_memory_size;
    bool has_drawn; /* Otherwise `bytes_to_sample` is zero. */
    bool exited;
    uint8_t muted; /* The recorder is calling libc, whose allocations are not the program's. */
    bool holds_lock;
    bool asks_size; /* Of the allocator, which may allocate to answer. */
    struct event_tls events;
    uint8_t moves;           /* Calls of realloc that are under way. */
    uint8_t deferred_signal; /* To raise once they are over and the lock is released. */
    bool is_spawning;
    struct spare_stack *spare_stack;
    struct signal_stack *signal_stack;
    const void *coroutine_stack; /* Of the context that it last switched to. */
    size_t coroutine_stack_size;
};

extern INTERNAL __thread struct tls tls;

/* Call muted. Returns false if it has been set before. */
bool tls_set_destructor(void (*function)(void));

/* The destructor runs once this has been given pthread_key_create and pthread_setspecific. */
void tls_use_keys(void *key_create, void *setspecific);

/* Has the destructor called when the calling thread ends. */
void tls_watch_for_exit(void);

/* Calls it now, if the program has no keys to do that. */
void tls_end_without_keys(void);

#endif

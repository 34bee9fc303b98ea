/* The recorder's thread-local words. They are few, so that the library can be loaded late. */
#ifndef RECORDER_TLS_H
#define RECORDER_TLS_H

#include "recorder/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct event_tls {
    const void *moving; /* The address that this thread has announced, or NULL. */
    uint32_t thread_id, era;
    bool inside_call; /* It may stay set after a throw. */
};

struct tls {
    struct thread *ready;   /* `own`, except while it is in use. */
    struct thread *own;     /* NULL before the first call and after the thread's destructors. */
    const void *last_block; /* The newest block, until the next allocation begins. */
    uint64_t bytes_to_sample;
    void *exec_memory; /* Holds a new environment for exec. */
    uint32_t exec_memory_size;
    bool has_drawn; /* Otherwise `bytes_to_sample` is zero. */
    bool exited;
    bool muted; /* The recorder is calling libc, whose allocations are not the program's. */
    bool holds_lock;
    struct event_tls events;
    uint8_t moves;    /* Calls of realloc that are under way. */
    bool owes_answer; /* To a scanner, once they are over. */
};

extern INTERNAL __thread struct tls tls;

#endif

/* How a scanner and the recorder keep a process still for a leak scan.
 *
 * The scanner opens a round and sends HOLD_SIGNAL to one thread after another. Each saves its
 * registers, answers, and waits in the handler until the round ends or the scanner's heartbeat
 * stops. Every shared word has one writer at a time, since the scanner writes with pwrite().
 */
#ifndef LEDGER_HOLD_LAYOUT_H
#define LEDGER_HOLD_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    /* glibc's own SIGSETXID and musl's SIGCANCEL, which they let no program block, handle or wait
       for. */
    HOLD_SIGNAL = 33,
    HOLD_SIGNAL_VALUE = 0x686f6c64,
    HOLD_HEARTBEAT_MS = 100,
    HOLD_MISSED_HEARTBEATS = 20, /* Then the scanner is taken for dead. */
    HOLD_REGISTERS = 32,
    HOLD_CALL_ARGUMENTS = 6,
};

enum { HOLD_JEMALLOC, HOLD_TCMALLOC, HOLD_MIMALLOC, HOLD_PREFIXED_JEMALLOC, HOLD_KNOWN_ALLOCATORS };

/* Any other answer is the address of a struct held_thread. */
enum { HOLD_NO_ANSWER, HOLD_ASK_AGAIN, HOLD_AFTER_REALLOC };

/* A hold's `exiting`, unless that is zero. */
enum { HOLD_ENDS_BY_EXIT = 1, HOLD_ENDS_BY_SIGNAL };

/* Added to an image in the queue: it has just begun, and its memory is only to be opened. */
enum { HOLD_ONLY_OPEN = 1 };

/* In the ledger's header: the processes that wait for the supervisor's scanner. */
struct hold_queue {
    _Atomic uint64_t
        image; /* Whoever finds it zero may put an image here. The scanner clears it. */
    _Atomic uint32_t wakeups; /* Counts those who have. */
    _Atomic uint32_t heartbeat;
    _Atomic uint32_t dead_heartbeat; /* One more than a heartbeat that was waited on in vain. */
    uint32_t reserved;
};

/* The system call that a thread sleeps in, as /proc shows it. A pc of zero means none. */
struct hold_call {
    uint64_t number, arguments[HOLD_CALL_ARGUMENTS], sp, pc;
};

#define HOLD_UNKNOWN_CALL UINT64_MAX /* As a number. */

/* In each image. */
struct hold {
    /* The recorder's words. */
    uint64_t process; /* The address of a struct held_process. */
    _Atomic uint64_t answer;
    _Atomic uint32_t answers; /* Counts them, for a futex. */
    _Atomic uint32_t execs;   /* Threads inside exec, whose new program the signal would kill. */
    _Atomic uint32_t expired_round;
    _Atomic uint32_t exiting;
    /* The scanner's. */
    _Atomic uint32_t round; /* Odd while threads are to stay. */
    _Atomic uint32_t heartbeat;
    _Atomic uint32_t asked_tid;
    _Atomic uint32_t exit_served;
    _Atomic uint32_t served; /* Counts the queue's requests that are done with. */
    struct hold_call call;
};

struct hold_range {
    uint64_t start, end;
};

/* The rest lies in the process's private memory. */
struct held_thread {
    uint64_t tid;
    uint64_t sp;
    uint64_t stack_start;    /* The lowest live byte, which is below sp if a red zone is in use. */
    uint64_t descriptor;     /* pthread_self() */
    struct hold_range stack; /* Its own, if libc says where that is. */
    struct hold_range storage;   /* Static TLS and the descriptor. */
    struct hold_range recorder;  /* The recorder's part of that. */
    struct hold_range vectors;   /* Saved vector registers, if they can hold anything live. */
    struct hold_range leftovers; /* Frames of the recorder and of exit, which hold nothing live. */
    /* The kernel's, and that of the context last switched to. Neither need be in use. */
    struct hold_range signal_stack, coroutine_stack;
    uint64_t pc;                        /* Within the call, if it has made one; or zero. */
    uint64_t registers[HOLD_REGISTERS]; /* As DWARF numbers them. */
};

/* One of a list, which has the threads that are known to have a signal stack. */
struct held_signal_stack {
    uint64_t next;
    _Atomic uint64_t tid; /* Zero if it is vacant. */
    struct hold_range range;
};

/* What the program has told LeakSanitizer's interface. */
struct held_annotations {
    uint64_t suppressions;          /* A string, or zero. */
    uint64_t regions, region_count; /* An array of struct hold_range: the root regions. */
};

/* glibc's list of the threads that run or have yet to be joined. Its head is zero if unknown. */
struct held_thread_list {
    uint64_t head;
    uint32_t descriptor_size, link_offset, argument_offset;
};

struct held_process {
    uint64_t start_ns; /* The image's, which proves that this is its process. */
    uint64_t parent;   /* The same struct of the image that it was forked from. */
    uint64_t shadow_root, site_base;
    uint64_t mappings_at, last_mapping_at; /* Of a pointer to the array, and of a 32-bit index. */
    _Atomic uint64_t exiting;              /* A struct held_thread, once a thread waits to exit. */
    /* An address in each of these modules. The last two are zero if they are part of libc. */
    uint64_t recorder, libc, loader, allocator;
    /* jemalloc, tcmalloc, mimalloc, and a jemalloc with the je_ prefix. */
    uint64_t known_allocators[HOLD_KNOWN_ALLOCATORS];
    /* Their thread-local storage, less the address of the thread's descriptor. */
    struct hold_range allocator_storage[HOLD_KNOWN_ALLOCATORS];
    struct hold_range musl_data;     /* musl's variables, or empty under glibc. */
    uint64_t region, region_size_at; /* As in struct ledger_addresses. */
    /* In a static executable, an array of struct plan_range that stands for the loader's code. */
    struct hold_range libc_code;
    uint64_t main_descriptor, main_stack;
    uint64_t signal_stacks_at;   /* Of a pointer to the first struct held_signal_stack. */
    uint64_t annotations;        /* A struct held_annotations. */
    uint64_t rounds_to_pages_at; /* Of a bool: the allocator has been seen to skip size classes. */
    struct held_thread_list threads;
    _Atomic uint32_t fatal_signal; /* That it is dying of, or zero. */
};

#endif

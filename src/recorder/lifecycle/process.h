/* What the threads of one process image share, and how a forked child gets its own.
 *
 * The way to it lies on a page that the kernel wipes at fork, since _Fork and clone skip the
 * atfork handlers. A child starts afresh at its first allocation and never touches its parent's
 * state, which another thread may have been changing.
 */
#ifndef RECORDER_LIFECYCLE_PROCESS_H
#define RECORDER_LIFECYCLE_PROCESS_H

#include "recorder/accounting/followed.h"
#include "recorder/accounting/frames.h"
#include "recorder/accounting/peak.h"
#include "recorder/accounting/ranges.h"
#include "recorder/accounting/sites.h"
#include "recorder/python/code.h"
#include "recorder/support/lock.h"

/* Each pool is a tree of its own, so one may lie in another's block. */
struct pools {
    struct ranges blocks;
    struct map roots;    /* By the pool's address. */
    struct map name_ids; /* By the name's hash. */
    struct map owners;   /* The pool that a block's address was last in, where that is needed. */
    _Atomic uint64_t serial; /* Of the newest block. */
    _Atomic int64_t live_bytes;
};

struct event_stream {
    struct chunk chunk; /* Only the latest segment stays mapped. */
    size_t used;
    uint64_t time_ns, address;
    uint32_t thread_id;
    bool full;
};

struct process {
    struct peak peak;
    /* The shadow numbers sites from here on; smaller numbers were inherited through fork. */
    uint32_t site_base;
    uint32_t unattributed_site, pid;
    _Atomic uint32_t unloads, renames;
    _Atomic uint64_t mapping_serial;
    struct held_process held;
    struct followed followed;

    /* The rest needs the lock. */
    _Alignas(64) struct image image;
    struct thread *threads, *idle_threads;
    uint32_t thread_count, next_thread_reaping;
    struct ledger_account *spare_account; /* Made for a thread that could not be set up. */
    struct map common_accounts;           /* By site, for threads that can open no more. */
    struct event_stream events;
    struct ranges mappings;
    int64_t mapped_bytes;
    struct pools pools;
    struct sites sites;
    uint32_t frames_unloads;
    struct process *next_stopped;
    bool has_tables; /* Of a stopped one. */
    struct frames frames;
    struct python_codes python_codes;
};

/* The kernel wipes it at fork. */
struct fork_page {
    /* Changes whenever threads must look at the process again; zero after fork. */
    _Atomic uint64_t generation;
    struct process *_Atomic process;
    atomic_bool declined; /* This process is not recorded. */
    _Alignas(64) struct lock lock;
};

/* NULL unless recording has been set up. */
extern INTERNAL struct fork_page *fork_page;

/* What a program that exec started says of itself. */
struct program {
    const char *executable, *allocator;
    char **arguments;
    uint32_t flags, losses;
    struct held_process held; /* As far as it is the same after a fork. */
};

/* Starts recording into a ledger; a failure is noted there. */
void process_set_up(struct ledger_header *header, const struct program *program);

/* Stops recording and returns the state, in which threads may still be at work, or NULL. */
struct process *process_stop(void);

/* Frees a stopped process's tables. The struct stays, for threads that still point to it. */
void process_deinit(struct process *process);

/* After that, once no thread's state does. */
void process_retire(struct process *process);

/* Both return NULL if the process is not being recorded; the second starts a forked child. */
struct process *process_current(void);
struct process *process_current_or_start(void);

/* Whether the second would find or try to start one. */
bool process_is_recorded(void);

/* Locks what the second returns. NULL if that fails. */
struct process *process_lock_current(void);

/* Fails if the process has stopped, or the lock is stuck, which the image then says. */
bool process_lock(struct process *process);
void process_unlock(void);

/* With the lock held. The first also brings the frames up to date with unloading. */
struct known_module process_module_at(struct process *process, uintptr_t address);
uint32_t process_intern_site(struct process *process, struct ledger_site site, uint32_t place);
uint32_t process_intern_python_site(struct process *process, struct site_node stack,
                                    uint32_t native);

void process_note_unload(void);
void process_note_rename(void);

/* Call before making a child. A vfork child may call it for its parent. */
void process_expect_child(void);

#endif

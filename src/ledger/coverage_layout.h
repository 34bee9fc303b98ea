/* How a ledger says what its figures cover, and what they miss. */
#ifndef LEDGER_COVERAGE_LAYOUT_H
#define LEDGER_COVERAGE_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

/* Without it, GLib before 2.76 keeps small objects in slabs, which hide their leaks. */
#define LEDGER_GLIB_VARIABLE "G_SLICE"
#define LEDGER_GLIB_SETTING LEDGER_GLIB_VARIABLE "=always-malloc"

enum {
    LEDGER_LAUNCH_SLOTS = 60,
    /* Recorders claim only this many. The rest are for what the supervisor finds. */
    LEDGER_RECORDER_LAUNCH_SLOTS = 56,
    /* In a claim, for a program whose pid is not known, */
    LEDGER_LAUNCH_NO_PID = INT32_MAX,
    /* and for one of which not even the name is: the slot has its parent's. */
    LEDGER_LAUNCH_BY_NAMED_PARENT = INT32_MAX - 1,
};

/* In a claim of the supervisor's: the program lacks the variable, so no recorder is on its way. */
#define LEDGER_LAUNCH_NO_VARIABLE (UINT64_C(1) << 32)

/* In a recorder's claim, while the pid is the parent's. The rest of the high half is the tid. */
#define LEDGER_LAUNCH_BY_PARENT (UINT64_C(1) << 63)
/* The supervisor is to catch the program, and then puts its pid in the claim. */
#define LEDGER_LAUNCH_STATIC (UINT64_C(1) << 62)

/* Why a static executable runs without the recorder. */
enum ledger_obstacle {
    LEDGER_OBSTACLE_NONE,
    LEDGER_OBSTACLE_NO_SYMBOLS,
    LEDGER_OBSTACLE_NO_LIBC, /* Neither glibc nor musl. */
    LEDGER_OBSTACLE_NO_PTRACE,
    LEDGER_OBSTACLE_NO_SUPERVISOR,
    LEDGER_OBSTACLE_NOT_LOADED,
    LEDGER_OBSTACLE_SECCOMP,
    LEDGER_OBSTACLES
};

enum {
    LEDGER_LAUNCH_SEIZED = 255,
    /* An image's flags hold its obstacle from this bit on. The supervisor has made such an image.
     */
    LEDGER_IMAGE_OBSTACLE_SHIFT = 24,
};

/* Bits that say why figures are partial. */
enum ledger_loss {
    LEDGER_LOSS_NO_SPACE = 1 << 0,       /* The disk or a quota is full. */
    LEDGER_LOSS_CAPACITY = 1 << 1,       /* The ledger is full; RLIMIT_FSIZE makes it small. */
    LEDGER_LOSS_NO_MEMORY = 1 << 2,      /* A mapping failed: RLIMIT_AS, or locked memory. */
    LEDGER_LOSS_INTERRUPTED = 1 << 3,    /* A signal handler ran, or stayed, inside the recorder. */
    LEDGER_LOSS_NO_REDIRECTION = 1 << 4, /* Some of the allocator's calls could not be hooked. */
    LEDGER_LOSS_NAMESPACE = 1 << 8,      /* dlmopen has loaded another libc. */
    LEDGER_LOSS_SECOND_HEAP = 1 << 9,    /* glibc's allocator was called beside another. */
    LEDGER_LOSS_POOL_SIZE = 1 << 10,     /* What was named a pool's size cannot have been one. */
    LEDGER_LOSS_UNALIGNED = 1 << 11,     /* Blocks lay closer than the shadow can tell apart. */
    LEDGER_LOSS_SECOND_LIBC = 1 << 12,   /* A static executable has loaded a library. */
    LEDGER_LOSS_OLD_MUSL = 1 << 13,      /* Its threads are not as musl_layout.h has them. */
};

enum ledger_image_flag {
    LEDGER_IMAGE_FORKED = 1 << 0,
    /* Threads allocated side by side, so the peak has a margin. */
    LEDGER_IMAGE_THREADED = 1 << 1,
    /* The executable defines a malloc that is not patched, so only what it passes on to the
       system's is seen. */
    LEDGER_IMAGE_OWN_MALLOC = 1 << 2,
    /* Recording began in mid-run, so older blocks are unknown. */
    LEDGER_IMAGE_ATTACHED = 1 << 3,
    /* It allocated while paused. */
    LEDGER_IMAGE_SKIPPED = 1 << 4,
    /* The executable needs no library, so it calls no hook. */
    LEDGER_IMAGE_NO_LIBC = 1 << 5,
    /* It has made a child through libc. */
    LEDGER_IMAGE_PARENT = 1 << 7,
    /* Its later events were not kept. */
    LEDGER_IMAGE_EVENTS_CUT = 1 << 8,
    /* No supervisor told it which modules have allocators inside. */
    LEDGER_IMAGE_UNPLANNED = 1 << 9,
    /* The call that its `bad_free` names has not returned. */
    LEDGER_IMAGE_FREEING = 1 << 12,
    /* These two are as load_layout.h says. */
    LEDGER_IMAGE_STACKS_CUT = 1 << 14,
    LEDGER_IMAGE_LATE = 1 << 15,
};

/* A program that is being started. Its recorder frees the slot, so a slot that stays taken, with
 * no image of that pid started after it, names a program that could not be recorded. */
struct ledger_launch {
    /* Zero when free. The low half is a pid; the high half is the claimant's business. */
    _Atomic uint64_t claim;
    uint64_t start_ns;
    char name[39]; /* The program's base name, NUL-terminated. */
    /* For a static executable, the claimant sets this, wakes the catcher and waits for an answer.
     * If exec then fails, it clears this, wakes it, and waits until it is no longer seized. The
     * supervisor clears it when it is done. */
    _Atomic uint8_t wants_catch;
    uint32_t pid_namespace;
    _Atomic uint32_t answer; /* Zero, LEDGER_LAUNCH_SEIZED, or an obstacle, which stays for good. */
};

/* The supervisor's thread that catches static executables. */
struct ledger_catcher {
    _Atomic uint32_t owner; /* A robust futex: it has a tid while that thread lives. */
    _Atomic uint32_t wakeups;
};

static inline enum ledger_obstacle ledger_obstacle_of(uint32_t number)
{
    return number < LEDGER_OBSTACLES ? (enum ledger_obstacle)number : LEDGER_OBSTACLE_NONE;
}

#endif

/* The layout of the ledger, the file in which the recorder keeps its accounts.
 *
 * One sparse file serves a whole process tree. It starts with a header, and each process image
 * claims chunks of the rest. References are file offsets or table ids, and zero means none.
 * Integers have the machine's byte order. An entry is complete before the release store that
 * publishes it, so the file is readable at any moment. A reader must trust none of it.
 */
#ifndef LEDGER_LAYOUT_H
#define LEDGER_LAYOUT_H

#include "ledger/bad_free_layout.h"
#include "ledger/coverage_layout.h"
#include "ledger/hold_layout.h"
#include "ledger/length_layout.h"
#include "ledger/load_layout.h"
#include "ledger/plan_request_layout.h"
#include "ledger/python_layout.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The variable holds FILE.heap, and the ledger is FILE.heap.d/ledger. */
#define LEDGER_OUTPUT_VARIABLE "HEAPLEDGER_OUTPUT"
#define LEDGER_FOLDER_SUFFIX ".d"
#define LEDGER_FILE_NAME "ledger"

#define LEDGER_MAGIC UINT64_C(0x52454744454c4c48) /* "HLLEDGER" */
#define LEDGER_DEFAULT_CAPACITY (UINT64_C(64) << 30)

enum {
    LEDGER_VERSION = 3,
    LEDGER_FIRST_CHUNK = 65536, /* A multiple of every page size. */
    LEDGER_MAX_DEPTH = 16384,   /* A deeper stack keeps its innermost frames. */
    LEDGER_MAX_EXPORT_BYTES = 32 << 20,
    LEDGER_MAX_THREAD_NAMES = 1024,
    LEDGER_MAX_MARKS = 65536,
    LEDGER_MAX_LABEL = 200, /* Bytes in the name of a mark or a pool. */
    /* A pool's `call` is this plus its name's id, which is zero for all names past the limit. */
    LEDGER_FIRST_POOL_CALL = 128,
    LEDGER_MAX_POOL_NAMES = 127,
    LEDGER_CALL_LIMIT = LEDGER_FIRST_POOL_CALL + LEDGER_MAX_POOL_NAMES + 1,
    /* With several threads, the peak found is short of the true one by at most this part of it. */
    LEDGER_PEAK_MARGIN_DIVISOR = 128,
    /* Under sampling the heap's accounts count blocks, temporary ones too, in this many parts. */
    LEDGER_SAMPLED_BLOCK = 1024,
    LEDGER_MAX_SAMPLE_INTERVAL = 1 << 30,
    /* A block is short-lived if it is freed before its thread has allocated so many more. */
    LEDGER_SHORT_LIFE = 100,
    /* The supervisor has the ledger open under this number, for when its name has been deleted. */
    LEDGER_HELD_DESCRIPTOR = 47,
};

enum ledger_option {
    LEDGER_OPTION_NO_CHILDREN = 1 << 0,
    LEDGER_OPTION_PAUSED = 1 << 1,  /* A program starts paused; a forked child, as its parent is. */
    LEDGER_OPTION_EVENTS = 1 << 4,  /* Every call is kept too, as event_layout.h says. */
    LEDGER_OPTION_LEAKS = 1 << 6,   /* A process that exits waits for a scan. */
    LEDGER_OPTION_NO_EXEC = 1 << 8, /* Not even the program that the first process becomes. */
    LEDGER_OPTION_NO_PYTHON = 1 << 9, /* An interpreter is recorded as any native program. */
};

/* An exiting process puts its pid in `caller`, wakes the futex `listening`, and waits briefly on
 * `caller` while the supervisor measures its resident memory and clears it. */
struct ledger_exit_handshake {
    _Atomic uint32_t listening, caller;
    _Atomic uint64_t largest_peak; /* Of those that have called. */
};

/* All zeros but for magic, version, capacity and the start times is an empty ledger. */
struct ledger_header {
    _Atomic uint64_t magic;
    uint32_t version;
    uint32_t options;              /* enum ledger_option */
    uint64_t capacity;             /* How long the file may become. */
    uint64_t start_ns;             /* CLOCK_MONOTONIC, like every other time here. */
    uint64_t start_unix_ns;        /* The same moment on the wall clock. */
    _Atomic uint64_t claimed;      /* Bytes taken after LEDGER_FIRST_CHUNK; may pass capacity. */
    _Atomic uint64_t newest_image; /* Heads a list through ledger_image.previous. */
    _Atomic uint32_t losses;       /* Of processes that got no image at all. */
    _Atomic uint32_t first_pid;
    uint64_t sample_interval;     /* The mean bytes between samples, or zero to book every block. */
    _Atomic uint64_t event_bytes; /* Claimed for events; may pass their limit. */
    struct ledger_exit_handshake handshake;
    struct hold_queue queue;
    struct ledger_length length;
    uint64_t output_hash; /* Of the variable's value, if there is a supervisor. */
    uint32_t holder_pid;  /* That supervisor, while it is an ancestor of every process. */
    struct plan_queue plans;
    struct ledger_catcher catcher;
    _Atomic uint32_t
        measurement_wanted;  /* A reader sets it, and waits for the supervisor to clear it. */
    _Atomic uint32_t images; /* How many have started. */
    _Atomic uint64_t load;   /* The sum of the images'. */
    /* The supervisor's: how many it has summed up, and what that has saved, modulo 2^64. */
    uint64_t summed_images;
    _Atomic uint64_t relief;
    uint8_t reserved[40];
    struct ledger_launch launches[LEDGER_LAUNCH_SLOTS];
    _Atomic uint32_t planless[PLAN_MARK_SLOTS];
};

/* Relaxed: a stale load lets a few more stacks in. */
static inline uint64_t ledger_load(const struct ledger_header *header)
{
    uint64_t load = atomic_load_explicit(&header->load, memory_order_relaxed) -
                    atomic_load_explicit(&header->relief, memory_order_relaxed);
    return (int64_t)load < 0 ? 0 : load;
}

/* FNV-1a */
static inline uint64_t ledger_output_hash(const char *output)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *output; output++)
        hash = (hash ^ (uint8_t)*output) * UINT64_C(0x100000001b3);
    return hash;
}

struct ledger_bytes {
    uint64_t offset, size;
};

/* Starts each chunk that an image claims for its tables. */
struct ledger_chunk {
    _Alignas(64) uint64_t image;
    uint64_t size, previous;
};

/* Entries lie in a list of segments, each a header followed by `capacity` entries. Ids count
 * from one, in order. */
struct ledger_table {
    uint64_t first_segment;
    _Atomic uint64_t count;
};

struct ledger_segment {
    _Alignas(64) uint64_t next;
    uint64_t capacity;
};

enum ledger_table_kind {
    LEDGER_MODULES,       /* struct ledger_module */
    LEDGER_FRAMES,        /* struct ledger_frame */
    LEDGER_STACKS,        /* struct ledger_stack */
    LEDGER_PYTHON_NAMES,  /* struct ledger_bytes, in UTF-8 */
    LEDGER_PYTHON_FRAMES, /* struct ledger_python_frame */
    LEDGER_PYTHON_STACKS, /* struct ledger_stack, of Python frames */
    LEDGER_THREAD_NAMES,  /* struct ledger_thread_name */
    LEDGER_MARKS,         /* struct ledger_mark */
    LEDGER_POOL_NAMES,    /* struct ledger_bytes */
    LEDGER_BUILT_INS,     /* struct ledger_built_in */
    LEDGER_SITES,         /* struct ledger_site */
    LEDGER_ACCOUNT_SITES, /* uint32_t: the site of the account with the same id */
    LEDGER_ACCOUNTS,      /* struct ledger_account */
    LEDGER_BARS,          /* struct ledger_bar */
    /* Entries name only earlier entries and tables, so a reader takes the counts last to first. */
    LEDGER_TABLE_KINDS
};

/* The heap, the program's own mappings and its pools are counted apart, each with its own peak. */
enum ledger_space { LEDGER_HEAP, LEDGER_MAPPED, LEDGER_POOLED, LEDGER_SPACES };

/* A mapping, in the recorder's private array. Unused ones are empty. */
struct ledger_mapping {
    uint64_t start, end;
    uint64_t serial;
    uint32_t site; /* Zero for an arena of Python's allocator; the others are the program's own. */
    uint32_t recorder_only[3];
};

/* Where a reader of the process's memory finds the recorder's private state. */
struct ledger_addresses {
    uint64_t region;        /* Its own memory and the ledger's chunks lie from here on, */
    uint64_t region_size;   /* for as many bytes as the uint64_t at this address says. */
    uint64_t shadow;        /* The root: SHADOW_ROOT_BRANCHES pointers. */
    uint64_t mappings;      /* A pointer to an array of struct ledger_mapping, */
    uint64_t mapping_count; /* and a uint32_t: the highest index in use. */
    uint64_t musl_thread;   /* The first thread's descriptor under musl, or else zero. */
};

/* One run of one program in one process: from exec, or from a forked child's first allocation. */
struct ledger_image {
    uint64_t previous;
    uint64_t forked_from; /* The nearest image among a forked process's ancestors. */
    uint64_t start_ns;
    uint32_t pid, parent_pid;
    _Atomic uint32_t flags;   /* enum ledger_image_flag */
    _Atomic uint32_t losses;  /* enum ledger_loss */
    _Atomic uint64_t threads; /* How many have called the allocator. */
    /* A forked image leaves these three empty: they are those of `forked_from`. */
    struct ledger_bytes executable;
    struct ledger_bytes arguments; /* Each ends in NUL; a very long command line is cut. */
    struct ledger_bytes allocator; /* Its library's path; empty for glibc's. */
    struct ledger_addresses addresses;
    struct ledger_table tables[LEDGER_TABLE_KINDS];
    _Atomic uint64_t first_event_segment;
    uint64_t pid_namespace; /* The inode of that in which the pids hold, or zero if unknown. */
    uint64_t load, last_chunk;
    /* The most bytes seen live. It only rises, so it also serves as the peak's epoch. */
    _Alignas(64) _Atomic uint64_t peak[LEDGER_SPACES];
    /* Anyone may set it. New blocks then go unbooked, while frees are booked as ever. */
    _Atomic uint32_t paused;
    uint32_t site_base; /* Blocks whose site in the shadow is no higher are not its own. */
    struct hold hold;
    struct ledger_python python;
    struct ledger_bad_free bad_free;
};

struct ledger_module {
    struct ledger_bytes path, build_id;
    uint64_t bias, start, end; /* Where it was first loaded. */
    uint64_t modified_ns;      /* The file's mtime, if it has no build id to tell it by. */
    /* Its code, as the module's own ELF addresses, and where that starts in the file. */
    uint64_t code_start, code_end, code_offset;
    /* Copies of .dynsym and .dynstr, if it seems that the file might not last. */
    struct ledger_bytes exports, export_names;
};

/* A return address as the module's own ELF address. Without a module it is an absolute address
 * in generated code, or zero for the marker that stands for frames that were cut. An
 * interrupted instruction is stored plus one, so the byte before is always the one to look up. */
struct ledger_frame {
    uint64_t address;
    uint32_t module, reserved;
};

/* A frame, called from a stack with a smaller id. No two are equal. */
struct ledger_stack {
    uint32_t caller, frame;
};

struct ledger_thread_name {
    char text[16];
    uint32_t is_main;
};

struct ledger_mark {
    struct ledger_bytes name;
    uint64_t time_ns, live; /* The heap's bytes then. */
};

/* An allocator that lies inside a module, as in struct plan_allocator. A forked image lists only
 * those that it has loaded itself. */
struct ledger_built_in {
    struct ledger_bytes module, name;
    struct ledger_bytes refusal; /* Empty if it was patched. */
    uint32_t family, has_malloc;
};

#define LEDGER_CALLS(X)                                                                            \
    X(MALLOC, "malloc")                                                                            \
    X(CALLOC, "calloc")                                                                            \
    X(REALLOC, "realloc")                                                                          \
    X(REALLOCARRAY, "reallocarray")                                                                \
    X(POSIX_MEMALIGN, "posix_memalign")                                                            \
    X(ALIGNED_ALLOC, "aligned_alloc")                                                              \
    X(MEMALIGN, "memalign")                                                                        \
    X(VALLOC, "valloc")                                                                            \
    X(PVALLOC, "pvalloc")                                                                          \
    X(NEW, "operator new")                                                                         \
    X(NEW_ARRAY, "operator new[]")                                                                 \
    X(EXTENSION, "allocator extension")                                                            \
    X(MMAP, "mmap")                                                                                \
    X(MMAP_FILE, "mmap of a file")                                                                 \
    X(MMAP_RESERVE, "mmap without access")                                                         \
    X(MREMAP, "mremap")                                                                            \
    X(BRK, "brk")

#define LEDGER_CALL_ENUMERATOR(name, text) LEDGER_CALL_##name,
enum ledger_call { LEDGER_CALLS(LEDGER_CALL_ENUMERATOR) LEDGER_CALL_COUNT };

static inline enum ledger_space ledger_call_space(enum ledger_call call)
{
    if ((unsigned)call >= LEDGER_FIRST_POOL_CALL)
        return LEDGER_POOLED;
    return call >= LEDGER_CALL_MMAP ? LEDGER_MAPPED : LEDGER_HEAP;
}

/* Stack zero holds blocks whose stack could not be stored. Thread name zero stands for all names
 * after the first LEDGER_MAX_THREAD_NAMES. */
struct ledger_site {
    uint32_t stack;
    uint16_t thread_name;
    uint16_t call;         /* enum ledger_call */
    uint32_t python_stack; /* Or zero. */
};

struct ledger_amount {
    uint64_t bytes, blocks;
};

/* One thread's dealings with one site. A thread may free what another allocated, so only the sum
 * over a site's accounts, modulo 2^64, means anything. Live is allocated minus freed. The amount
 * at the peak is `at_peak` if `epoch` has reached the image's peak, and otherwise what is live. */
struct ledger_account {
    _Alignas(64) struct ledger_amount allocated;
    struct ledger_amount freed;
    struct ledger_amount at_peak;
    uint64_t temporary;
    uint64_t epoch;
};

enum ledger_bar_kind {
    LEDGER_BAR_SIZE,
    /* Lifetimes in nanoseconds, or zero where there was no clock. A block is in one of these. */
    LEDGER_BAR_TEMPORARY,
    LEDGER_BAR_SHORT_LIVED,
    LEDGER_BAR_LONG_LIVED,
    /* Of blocks that have been resized and freed, at the site of the last resize. */
    LEDGER_BAR_RESIZES,
    LEDGER_BAR_FINAL_SIZE,
    /* One that is still live: `least` is its resizes and `most` its size. Unused without weight. */
    LEDGER_BAR_UNFINISHED,
};

/* The sampled blocks of one site whose values one thread has found within one power of two. */
struct ledger_bar {
    uint32_t site;
    uint32_t kind; /* enum ledger_bar_kind */
    uint64_t least, most;
    uint64_t weight; /* The blocks that they stand for, LEDGER_SAMPLED_BLOCK to one. */
};

static inline uint32_t ledger_entry_size(enum ledger_table_kind table)
{
    static const uint8_t sizes[LEDGER_TABLE_KINDS] = {
        [LEDGER_MODULES] = sizeof(struct ledger_module),
        [LEDGER_FRAMES] = sizeof(struct ledger_frame),
        [LEDGER_STACKS] = sizeof(struct ledger_stack),
        [LEDGER_PYTHON_NAMES] = sizeof(struct ledger_bytes),
        [LEDGER_PYTHON_FRAMES] = sizeof(struct ledger_python_frame),
        [LEDGER_PYTHON_STACKS] = sizeof(struct ledger_stack),
        [LEDGER_THREAD_NAMES] = sizeof(struct ledger_thread_name),
        [LEDGER_MARKS] = sizeof(struct ledger_mark),
        [LEDGER_POOL_NAMES] = sizeof(struct ledger_bytes),
        [LEDGER_BUILT_INS] = sizeof(struct ledger_built_in),
        [LEDGER_SITES] = sizeof(struct ledger_site),
        [LEDGER_ACCOUNT_SITES] = sizeof(uint32_t),
        [LEDGER_ACCOUNTS] = sizeof(struct ledger_account),
        [LEDGER_BARS] = sizeof(struct ledger_bar),
    };
    return sizes[table];
}

_Static_assert(sizeof(struct ledger_header) == 8192, "the header fills whole pages");
_Static_assert(sizeof(struct ledger_account) == 64, "threads never share an account's cache line");

#endif

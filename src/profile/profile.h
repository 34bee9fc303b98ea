/* The one model of a recording: what every reader fills and every report is a function of.
 *
 * Each table's element zero is a zeroed placeholder, so that id zero means none. Entries name
 * only valid ids, and a stack's caller and a process's parent have smaller ids than it: readers
 * check this, and everyone else relies on it. Strings are interned in the profile, so equal
 * strings are equal pointers; an unknown one is NULL. They are the user's bytes, not always UTF-8.
 *
 * These strings are never NULL: a module's path, a marker's function, a site's call and a note's
 * text. These ids are never zero: a stack's frame, a site's process and a sample's site. Figures
 * and times are not checked against each other, so a damaged file may hold any.
 */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/error.h"
#include "base/units.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PROFILE_MAX_DEPTH = 32768,             /* Frames in a stack. */
    PROFILE_MAX_STACK_LOCATIONS = 1 << 20, /* Those of a stack's frames together. */
    PROFILE_MAX_BUILD_ID_DIGITS = 2048,
};

struct module_id {
    uint32_t index;
};
struct frame_id {
    uint32_t index;
};
struct stack_id {
    uint32_t index;
};
struct process_id {
    uint32_t index;
};
struct site_id {
    uint32_t index;
};

/* How much is known of a module's addresses, from least to most. */
enum module_symbols {
    SYMBOLS_UNTRIED,
    SYMBOLS_MISSING,    /* No such file. */
    SYMBOLS_MISMATCHED, /* The file there is another build. */
    SYMBOLS_STRIPPED,   /* Exported names only. */
    SYMBOLS_FUNCTIONS,  /* A symbol table, but no lines. */
    SYMBOLS_LINES,
};

struct module {
    const char *path;
    const char *build_id;      /* Lower-case hexadecimal. */
    uint64_t modified_ns;      /* The file's mtime, if it has no build id. */
    uint64_t bias, start, end; /* Where it was first seen loaded. */
    bool generated;            /* One process's JIT code: `path` is its perf map. */
    bool interpreter;          /* It holds the CPython whose frames were recorded. */
    enum module_symbols symbols;
    /* Its code, as its own ELF addresses, and where that starts in the file. Zeros if unknown. */
    uint64_t code_start, code_end, code_offset;
    /* These two are not saved. */
    const char
        *exports; /* In case its file is gone: lines of "START SIZE SYMBOL", in hexadecimal. */
    const char *other_build; /* A debug file that has its name, but is of another build. */
};

struct location {
    const char *function; /* Demangled. */
    const char *file;
    uint32_t line;
    bool returns_no_block; /* By the function's type, if that is known. */
};

/* Without a module, a frame is Python's or a marker, and is named by its one location. */
struct frame {
    struct module_id module;
    bool python;
    uint64_t address; /* A return address, as the module's own ELF address. */
    /* Innermost first: each location was inlined into the next. None if nothing is known. */
    uint32_t first_location, location_count;
    /* Its functions' other names, each ended by a newline. Only on the stack of a leak. */
    const char *aliases;
};

/* The name of the marker that stands for the frames that a stack has lost. */
#define CUT_MARKER "[deeper frames cut]"

struct stack {
    struct stack_id caller;
    struct frame_id frame;
};

/* Pooled blocks lie within the other two. Their site's `call` is the pool's name. */
enum space { SPACE_HEAP, SPACE_MAPPED, SPACE_POOLED, SPACE_COUNT };

struct account {
    uint64_t allocations, allocated, temporary;
    uint64_t live, live_blocks;
    uint64_t peak, peak_blocks;     /* Live when its process had its peak in this space. */
    uint64_t short_lived;           /* Blocks; an estimate. */
    uint64_t pinned, untouched;     /* At the moment that waste_book() picks for each. */
    uint64_t leaked, leaked_blocks; /* Directly or not, less what is suppressed: leaks_book(). */
};

static inline uint64_t account_freed_blocks(const struct account *account)
{
    return account->allocations - MIN(account->live_blocks, account->allocations);
}

struct site {
    struct process_id process;
    struct stack_id stack; /* None if it could not be stored. */
    const char *thread;    /* The thread's name. */
    const char *call;      /* "malloc", "operator new", "mmap": not a frame of the stack. */
    bool main_thread;
    enum space space;
    struct account account;
};

enum process_origin { ORIGIN_STARTED, ORIGIN_FORKED, ORIGIN_EXEC };

enum process_ending {
    ENDING_UNKNOWN, /* It ended, and nobody saw how. */
    ENDING_RUNNING,
    ENDING_EXITED,
    ENDING_KILLED,
    ENDING_REPLACED, /* By exec. */
};

/* One program's run in one process. After exec, the parent is the image that was replaced. */
struct process {
    uint32_t pid;
    struct process_id parent;
    enum process_origin origin;
    const char *executable;
    const char *command; /* Quoted as for a shell. */
    /* What malloc is, unless glibc's: a library's path, or the name of one that is built in. */
    const char *allocator;
    enum process_ending ending;
    uint32_t ending_code; /* The exit status, or the signal. */
    /* Since the recording began; the last two are zero if unknown. */
    uint64_t start_ns, end_ns, peak_ns;
    uint64_t peak_margin; /* The heap's true peak is at most this many bytes higher. */
    uint64_t threads;
    /* How many finished ones it stands for, or zero. Its pid and its peak are the largest's. */
    uint64_t summed;
    bool attached; /* Recording began in mid-run, so older blocks are unknown. */
    bool skipped;  /* It allocated while paused, and those blocks are not counted. */
    /* Its heap was walked once. A site has one frame, which names a type or a size. */
    bool inspected;
    uint64_t free_heap, held_ns; /* Of such a one. A core file was held for no time. */
    const char *title;           /* What a forked one wrote over its arguments, or NULL. */
    /* The patched allocators inside its modules, as lines of "NAME\tPATH"; or NULL. */
    const char *built_in;
    /* Only of one that runs, as its ledger is read. No file keeps these. */
    bool paused;
    uint32_t local_pid; /* Differs from `pid` if it is in another pid namespace. */
};

static inline uint64_t process_weight(const struct process *process)
{
    return MAX(process->summed, 1);
}

enum { TICK_LARGEST_SITES = 256 };

/* One of a tick's largest or most steadily growing heap sites. */
struct sample {
    struct site_id site;
    uint64_t live;
};

/* The processes that were running at one moment, together. */
struct tick {
    uint64_t elapsed_ns;
    uint64_t heap, mapped, resident;
    uint64_t heap_high;   /* The largest heap known since the tick before. */
    uint64_t allocations; /* So far, ended processes included. */
    uint32_t first_sample, sample_count;
};

/* A process's history is a series of ticks of its own, which has all its sites. A tick is a row for
 * each site that has changed since the one before, and then a row without a site. */
struct history_row {
    struct process_id process; /* Never none, and that of the site. */
    struct site_id site;
    union {
        uint64_t change;     /* In the site's live bytes, modulo 2^64. */
        uint64_t elapsed_ns; /* Without a site. A log that has no times counts its calls. */
    };
};

/* A moment that the program named. */
struct mark {
    struct process_id process; /* Never none. */
    const char *name;          /* Never NULL. */
    uint64_t elapsed_ns;
    uint64_t live; /* The process's heap then. */
};

/* What one of a tick's busiest heap sites had done so far. */
struct activity {
    struct site_id site; /* None for all sites together. */
    uint32_t tick;       /* Never zero. */
    uint64_t allocations, allocated, temporary;
};

enum resident_part {
    RESIDENT_HEAP,      /* Live blocks, less their pages that are not resident. */
    RESIDENT_ALLOCATOR, /* The rest of the allocator's memory: free blocks, headers, padding. */
    RESIDENT_MAPPINGS,  /* The program's own, other than of files. */
    RESIDENT_STACKS,
    RESIDENT_GLOBALS,
    RESIDENT_FILES,
    RESIDENT_RECORDER,
    RESIDENT_OTHER,
    RESIDENT_PARTS
};

/* One process's resident memory at one moment. The parts add up to the kernel's figure. */
struct resident {
    struct process_id process; /* Never none. */
    bool at_exit;
    bool has_unbooked; /* Blocks that were inherited or not recorded count as the allocator's. */
    uint64_t elapsed_ns;
    uint64_t live;       /* The heap then, resident or not. */
    uint64_t high_water; /* The most that the kernel had seen resident by then. */
    uint64_t parts[RESIDENT_PARTS];
};

enum waste_moment { WASTE_AT_PEAK, WASTE_AT_END, WASTE_MOMENTS };

/* One look at which pages a process's live blocks lie on. It has at most one for each moment: the
 * peak of its resident memory, and its end, which for one that runs is the latest look. */
struct page_census {
    struct process_id process; /* Never none. */
    enum waste_moment moment;
    bool knows_pinned; /* And `releasable`. That takes every block, and a known allocator. */
    uint64_t elapsed_ns;
    uint64_t live;
    uint64_t resident;   /* The process's, less the recorder's own. */
    uint64_t releasable; /* Resident pages of the allocator's that no live block needs. */
    uint64_t pinned, untouched;
};

/* One site's part of a page census. */
struct waste {
    struct site_id site; /* Never none. */
    enum waste_moment moment;
    uint64_t pinned; /* Its share of the unused bytes of the resident pages that it lies on. */
    uint64_t pinning_blocks, pinning_bytes; /* The live blocks that have that share. */
    uint64_t untouched, untouched_blocks;
};

enum histogram_kind {
    HISTOGRAM_SIZE,       /* In bytes. */
    HISTOGRAM_LIFETIME,   /* In nanoseconds, of the blocks that were freed. */
    HISTOGRAM_RESIZES,    /* How often a block was resized in all, at the site of the last time. */
    HISTOGRAM_FINAL_SIZE, /* In bytes, of the same blocks. */
    HISTOGRAM_KINDS
};

/* Blocks of one site that are alike, estimated from a sample. Sorted by site, kind and value. */
struct bar {
    struct site_id site; /* Never none. */
    enum histogram_kind kind;
    uint64_t least, most; /* Of the values that were seen. */
    uint64_t blocks;
};

enum pointer_kind {
    POINTER_UNKNOWN, /* It may have been a block that the recorder did not see. */
    POINTER_FREED,
    POINTER_INSIDE, /* A live block. */
    POINTER_STACK,
    POINTER_GLOBAL,
    POINTER_KINDS
};

/* The free or realloc that a process died in, of a pointer that was no recorded block's. */
struct bad_free {
    struct process_id process; /* Never none. */
    enum pointer_kind pointer;
    bool resizes;
    struct stack_id stack;
    /* Of the earlier free, in one frame, or of the enclosing block's allocation; or none. */
    struct stack_id origin;
    uint64_t block_size, offset; /* Of POINTER_INSIDE. */
};

enum note_kind { NOTE_GENERAL, NOTE_SCAN_FAILURE };

/* Something that the reader of a report must know, as a sentence with any remedy. */
struct note {
    struct process_id process; /* None if it concerns the whole recording. */
    bool partial;              /* Figures are missing because of it. */
    const char *text;
    enum note_kind kind; /* For code that looks for one, which never reads the text. */
};

struct amount {
    uint64_t bytes, blocks;
};

/* Why a scan may have missed leaks, or called blocks leaked that are not. */
enum scan_gap {
    SCAN_GAP_THREAD = 1 << 0,   /* A thread could not be held. */
    SCAN_GAP_ATTACHED = 1 << 1, /* Blocks older than the recording are unknown. */
    SCAN_GAP_SAMPLED = 1 << 2,
    SCAN_GAP_PAUSED = 1 << 3, /* Blocks allocated while paused are not judged. */
    SCAN_GAP_LOSSES = 1 << 4, /* The recorder missed blocks. */
    /* Without --leaks, what a recycled block held before counts as pointers. */
    SCAN_GAP_UNCLEARED = 1 << 5,
};

/* A process's latest leak scan. */
struct scan {
    struct process_id process; /* Never none. */
    uint64_t elapsed_ns;
    bool at_exit;
    uint32_t gaps; /* enum scan_gap */
    struct amount reachable;
    const char *suppressions; /* The patterns given to `run`, each ended by a newline. */
    const char *unloaded;     /* The paths of the modules that were gone by then, likewise. */
};

/* Blocks of one site that no root leads to. */
struct leak {
    struct site_id site; /* Never none. */
    /* The site of the directly leaked block that leads to them, or none if they are such blocks. */
    struct site_id through;
    struct amount amount;
    const char *suppression; /* The pattern that hides them. Not stored: suppressions_apply(). */
};

/* Of several that apply to a block, the last is given. */
enum possible_reason {
    POSSIBLY_INDIRECT, /* Only other possibly held blocks point to it. */
    POSSIBLY_UNALIGNED,
    POSSIBLY_TAGGED,
    POSSIBLY_UNSEEN, /* Nothing points to it, but an inspection could not read all memory. */
};

/* Blocks of one site that the roots lead to only by way of a tagged or unaligned pointer. They are
 * neither leaked nor reachable. */
struct possible_hold {
    struct site_id site; /* Never none. */
    enum possible_reason reason;
    struct amount amount;
};

enum holder_kind {
    HOLDER_BLOCKS,
    HOLDER_GLOBAL,
    HOLDER_STACK, /* With the thread's registers. */
    HOLDER_THREAD_LOCAL,
    HOLDER_MAPPING,
    HOLDER_UNBOOKED,   /* Blocks that were inherited, or allocated while paused. */
    HOLDER_RUNTIME,    /* What the dynamic loader and the allocator allocated for themselves. */
    HOLDER_KERNEL,     /* The values that it keeps for an epoll set or a timer. */
    HOLDER_ANNOTATION, /* What the program told LeakSanitizer to ignore, or to take for a root. */
};

/* A root, or the blocks of one site that are reached only by way of the parent. */
struct holder {
    struct process_id process; /* Never none. */
    uint32_t parent;           /* An earlier holder, or zero for a root. */
    enum holder_kind kind;
    bool shared;         /* A root that stands for what it reaches together with other roots. */
    struct site_id site; /* Of HOLDER_BLOCKS, and then never none. */
    const char *name;    /* The variable's, the thread's or the mapped file's. */
    const char *module, *file; /* Of a global. */
    uint32_t line;
    const char *type; /* Of most of its blocks. */
    const char
        *member; /* The field of the parent's that mostly leads here, such as "cache.table". */
    struct amount own;
    struct amount retained; /* With all below it, even those too small to be in the table. */
};

/* The blocks of one site that a scan found to be of one type. The rest of its blocks have none. */
struct typed_blocks {
    struct site_id site; /* Never none. */
    const char *type;    /* Never NULL. For a container's nodes and buffers, it is the container. */
    struct amount live;
    struct amount leaked; /* Suppressed or not. */
};

/* A leaked block on a loop of pointers. A site has at most one loop, whose steps are adjacent. The
 * first is a block of that site, or one that owns it, and the last leads back to the first. */
struct loop_step {
    struct site_id loop; /* Never none. */
    struct site_id site; /* Never none. */
    const char *type;
    const char *member; /* That points to the next. */
    bool is_doubtful;   /* Of the whole loop: links back, as in a list or a tree, may close it. */
};

struct event;

/* Returns whether to go on. The event lasts until then. */
typedef bool event_visitor(const struct event *event, void *context);

/* A reader makes this the first member of its own state. */
struct event_source {
    /* Fails only if the events cannot be read: a visitor that stops is no error. */
    bool (*visit)(struct event_source *source, event_visitor *visitor, void *context,
                  struct error *error);
    void (*destroy)(struct event_source *source); /* Called by profile_deinit(). */
    bool timed, threaded;                         /* Whether events have times, and threads. */
    bool cut;                                     /* Some are missing, and a note says why. */
};

enum log_dialect { LOG_EMPTY, LOG_MTRACE, LOG_LIBMTRACE };

/* What a log tells beside the usual tables. It is not saved in a .heap file. */
struct log_facts {
    enum log_dialect dialect;
    const char *path;     /* NULL for a pipe. */
    uint64_t modified_ns; /* The file's mtime, or zero. */
    uint64_t lines, skipped_lines, unknown_frees;
    bool live_process; /* A running process said where its modules lie. */
    GArray *callers;   /* By frame id. */
};

struct profile {
    const char *command; /* What was run, quoted as for a shell. */
    uint64_t start_unix_ns, duration_ns;
    /* The mean bytes between samples. Unless it is zero, the heap's figures are estimates. */
    uint64_t sample_interval;
    GArray *modules, *frames, *locations, *stacks, *processes, *sites, *ticks, *samples, *notes;
    GArray *scans, *leaks, *possible_holds, *holders, *typed_blocks, *loop_steps;
    GArray *activities, *residents, *marks, *history;
    GArray *page_censuses, *wastes, *bars, *bad_frees;
    GStringChunk *strings;
    struct event_source *events; /* Owned; see profile/event.h. NULL if calls were not kept. */
    struct log_facts *log;       /* Owned; see profile/log_facts.h. NULL unless it is a log. */
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* Accepts NULL, and returns it. */
const char *profile_intern(struct profile *profile, const char *text);

/* Returns the note, which is of the general kind. */
__attribute__((format(printf, 4, 5))) struct note *profile_note(struct profile *profile,
                                                                struct process_id process,
                                                                bool partial, const char *format,
                                                                ...);

/* Whether no note says that figures are missing. */
bool profile_is_complete(const struct profile *profile);

/* The program that this one replaced by exec, in the same process, or none. */
struct process_id profile_predecessor(const struct profile *profile, struct process_id id);

bool profile_is_cut_marker(const struct profile *profile, struct frame_id id);

/* Returns by id whether each stack has lost frames, for g_free(); or NULL if none has. */
bool *profile_find_cut_stacks(const struct profile *profile);

/* Whether any process still ran when the profile was taken. */
bool profile_is_running(const struct profile *profile);

/* The program that was run: the first process, or whatever that became by exec. */
const struct process *profile_program(const struct profile *profile);

static inline bool profile_program_runs(const struct profile *profile)
{
    return profile_program(profile)->ending == ENDING_RUNNING;
}

/* "exited with status 1", "was killed by SIGKILL", "is still running" */
struct figure process_ending_text(const struct process *process);

/* Whether any process allocated while it was paused. */
bool profile_was_paused(const struct profile *profile);

/* Each table gets profile_NAME(), whose pointer lasts until the table grows, and
 * profile_add_NAME(), which returns the new id. Ids run from 1 to below the table's `len`. */
#define PROFILE_TABLE(name, table, id_type, index_of_id)                                           \
    static inline struct name *profile_##name(const struct profile *profile, id_type id)           \
    {                                                                                              \
        return &g_array_index(profile->table, struct name, index_of_id);                           \
    }                                                                                              \
    static inline id_type profile_add_##name(struct profile *profile, struct name entry)           \
    {                                                                                              \
        return (id_type){g_array_append_val(profile->table, entry)->len - 1};                      \
    }

#define PROFILE_TABLES(X)                                                                          \
    X(module, modules, struct module_id, id.index)                                                 \
    X(frame, frames, struct frame_id, id.index)                                                    \
    X(stack, stacks, struct stack_id, id.index)                                                    \
    X(process, processes, struct process_id, id.index)                                             \
    X(site, sites, struct site_id, id.index)                                                       \
    X(location, locations, uint32_t, id)                                                           \
    X(tick, ticks, uint32_t, id)                                                                   \
    X(sample, samples, uint32_t, id)                                                               \
    X(activity, activities, uint32_t, id)                                                          \
    X(resident, residents, uint32_t, id)                                                           \
    X(page_census, page_censuses, uint32_t, id)                                                    \
    X(waste, wastes, uint32_t, id)                                                                 \
    X(bar, bars, uint32_t, id)                                                                     \
    X(bad_free, bad_frees, uint32_t, id)                                                           \
    X(history_row, history, uint32_t, id)                                                          \
    X(mark, marks, uint32_t, id)                                                                   \
    X(scan, scans, uint32_t, id)                                                                   \
    X(leak, leaks, uint32_t, id)                                                                   \
    X(possible_hold, possible_holds, uint32_t, id)                                                 \
    X(typed_blocks, typed_blocks, uint32_t, id)                                                    \
    X(loop_step, loop_steps, uint32_t, id)                                                         \
    X(holder, holders, uint32_t, id)

PROFILE_TABLES(PROFILE_TABLE)

static inline bool profile_is_inspection(const struct profile *profile)
{
    return profile_process(profile, (struct process_id){profile->processes->len > 1})->inspected;
}

#endif

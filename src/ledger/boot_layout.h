/* What the supervisor lays on the stack of a static executable that it has caught at its exec.
 *
 * A stub maps the recorder's segments and calls its ELF entry with the request. It then starts the
 * program, as it does after any failure. The request does not pass through the ledger.
 */
#ifndef LEDGER_BOOT_LAYOUT_H
#define LEDGER_BOOT_LAYOUT_H

#include "ledger/plan_layout.h"

enum { BOOT_MOST_SEGMENTS = 8, BOOT_MOST_SYMBOLS = 96, BOOT_MOST_RANGES = 256 };

/* Addresses are the executable's own ELF addresses. */
struct boot_symbol {
    char name[40];
    uint64_t address, size;
    uint8_t type;      /* STT_FUNC and so on. */
    uint8_t is_hooked; /* If its patch has no size, it should be but cannot. */
    struct plan_patch patch;
};

/* What a loader would have told of the libc that is linked in. */
struct boot_libc {
    /* A function without arguments that libc calls once thread-local storage works, and before
     * anything has allocated. */
    uint64_t first_call;
    uint32_t is_musl, has_malloc, symbol_count, range_count;
    struct boot_symbol symbols[BOOT_MOST_SYMBOLS];
    /* Sorted and apart: the functions that get memory for libc's own use. */
    struct plan_range ranges[BOOT_MOST_RANGES];
};

/* The stub knows the order of the members, as far as `library`. */
struct boot_request {
    uint64_t program_entry, program_stack;
    uint64_t library_size, library_entry, segment_count;
    struct boot_segment {
        uint64_t address, size, protection, offset; /* Whole pages. */
    } segments[BOOT_MOST_SEGMENTS];
    char library[4096];
    uint64_t size; /* Of this struct, in case the library is of another release. */
    uint64_t program_bias;
    struct boot_libc libc;
};

#endif

/* Adds up a log's calls into a profile's processes, sites and ticks, as the recorder would have. */
#ifndef FORMATS_LOG_BOOKS_H
#define FORMATS_LOG_BOOKS_H

#include "formats/log/blocks.h"
#include "formats/log/decoder.h"
#include "profile/history.h"

/* Aligned, so that the books share no cache line with the thread that decodes. */
struct __attribute__((aligned(128))) log_books {
    struct profile *profile;
    GStringChunk *names; /* Of threads, until the profile's strings may be touched. */
    uint64_t unknown_frees, missing_frees, writable_code, without_backtrace;

    struct process_id process;
    uint32_t first_site; /* Of that process. */
    struct log_blocks blocks;
    GSequence *mappings;
    struct log_table sites;
    GArray *epochs; /* By site: the peak at which its account last saved its share. */
    uint64_t live[SPACE_COUNT], peak[SPACE_COUNT];

    struct log_table threads; /* The amount is the last block of each but the present one. */
    uint32_t thread;
    uint64_t last_block;

    GArray *timeline;
    struct history history; /* Of the present process. */
    struct tick now;
    uint64_t next_tick_ns;
    uint64_t calls; /* Counted only while there are no times. */
};

void log_books_init(struct log_books *books, struct profile *profile);
void log_books_deinit(struct log_books *books);

/* Of the profile, this touches only processes, sites and history. */
void log_books_enter(struct log_books *books, struct log_call *calls, size_t count);

/* Completes the last process. */
void log_books_close(struct log_books *books);

#endif

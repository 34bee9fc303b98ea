/* The ticks of a recording in progress, kept bounded, and the folder's `timeline` file.
 *
 * A timeline is a GArray of struct timeline_tick in order of time. The file only serves a reader
 * that comes while the program runs or after the supervisor died, so failing to write it is no
 * error, and reading takes as much of it as is whole.
 */
#ifndef FORMATS_TIMELINE_H
#define FORMATS_TIMELINE_H

#include "formats/ledger_tally.h"

enum {
    TIMELINE_SAMPLES = 256,  /* The most sites in a tick. */
    TIMELINE_CAPACITY = 256, /* Reaching it thins the ticks to half as many. */
    TIMELINE_SEALED = 80,    /* The most ticks in a profile. */
};

struct timeline_sample {
    uint32_t image; /* Counted from zero, oldest first. */
    uint32_t site;  /* The ledger's id in that image. */
    uint64_t live;
};

/* The figures mean what they do in struct tick. */
struct timeline_tick {
    uint64_t elapsed_ns, heap, mapped, resident, heap_high, allocations;
    uint64_t sample_count;
    struct timeline_sample samples[TIMELINE_SAMPLES]; /* The file holds only those in use. */
};

/* Adds an image's allocations and, if it is running, its memory. The samples are kept as a binary
 * heap with the smallest on top. */
void timeline_tick_add(struct timeline_tick *tick, uint32_t image_index, const struct image *image,
                       const struct tally *tally, bool running);

GArray *timeline_create(void);

/* Adds the tick in memory and to the file in the open folder. */
void timeline_append(GArray *timeline, const struct timeline_tick *tick, int folder_fd);

void timeline_read(GArray *timeline, int folder_fd);

/* Gives the profile an even choice of the ticks, then `last`. `site_ids` holds for each image an
 * array of the profile's site ids (uint32_t) by the ledger's. */
void timeline_export(const GArray *timeline, const struct timeline_tick *last,
                     const GPtrArray *site_ids, struct profile *profile);

#endif

/* The ticks of a recording in progress, kept bounded, and the folder's `timeline` file.
 *
 * A timeline is a GArray of struct timeline_tick in order of time. The file only serves a reader
 * that comes while the program runs or after the supervisor died, so failing to write it is no
 * error, and reading takes as much of it as is whole.
 */
#ifndef FORMATS_FOLDER_TIMELINE_H
#define FORMATS_FOLDER_TIMELINE_H

#include "formats/folder/shortlist.h"
#include "formats/ledger/tally.h"

enum {
    TIMELINE_SAMPLES = 256,   /* A tick has this many of the largest sites, */
    TIMELINE_RISING = 128,    /* this many smaller ones that are growing, */
    TIMELINE_BUSY = 48,       /* and the counts of this many of the busiest. */
    TIMELINE_CAPACITY = 256,  /* Reaching it thins the ticks to half as many. */
    TIMELINE_SEALED = 80,     /* The most even ticks in a profile. */
    TIMELINE_LIVES = 2,       /* Thinning spares this many short lives, */
    TIMELINE_LIFE_TICKS = 24, /* and this many ticks of each. */
};

struct timeline_counts {
    uint64_t allocations, allocated, temporary;
};

struct timeline_activity {
    uint32_t image, site; /* As in struct candidate. */
    uint64_t idle_ns;     /* It had allocated nothing by then. */
    struct timeline_counts counts;
};

/* The figures mean what they do in struct tick. The file holds only the entries in use. */
struct timeline_tick {
    uint64_t elapsed_ns, heap, mapped, resident, heap_high;
    struct timeline_counts counts;
    uint64_t sample_count;
    uint32_t busy_count;
    uint32_t lives; /* A bit for each life that it is spared for. */
    struct candidate samples[TIMELINE_SAMPLES + TIMELINE_RISING]; /* Scored by live bytes. */
    struct timeline_activity busy[TIMELINE_BUSY];
};

static inline void timeline_counts_add(struct timeline_counts *sum, struct timeline_counts more)
{
    sum->allocations += more.allocations;
    sum->allocated += more.allocated;
    sum->temporary += more.temporary;
}

/* Adds a running image's live bytes, and returns the heap that it counted. */
uint64_t timeline_tick_add_memory(struct timeline_tick *tick, const struct image *image,
                                  const uint64_t live[LEDGER_SPACES]);

/* Until smaller ones are appended, the samples are a shortlist of the largest sites. */
void timeline_tick_offer(struct timeline_tick *tick, struct candidate site);

/* A site needs more live bytes than this to enter that list. */
static inline uint64_t timeline_tick_least(const struct timeline_tick *tick)
{
    return tick->sample_count < TIMELINE_SAMPLES ? 0 : tick->samples[0].score;
}

/* Adds an image's allocations and, if it is running, its memory and largest sites. */
void timeline_tick_add_tally(struct timeline_tick *tick, uint32_t image_index,
                             const struct image *image, const struct tally *tally, bool running);

GArray *timeline_create(void);

/* `saved` counts the ticks that the file has, and is reset if they are thinned. */
void timeline_append(GArray *timeline, const struct timeline_tick *tick, uint32_t *saved);

/* Spares some ticks of a process that has just ended, so that its growth can be judged however long
 * the others run. `peaks` has those of the lives spared so far, of which the largest stay. */
void timeline_spare_life(GArray *timeline, uint32_t *saved, uint64_t peaks[TIMELINE_LIVES],
                         uint64_t start_ns, uint64_t peak);

/* Brings the file in the open folder, and `saved`, up to date. */
void timeline_save(const GArray *timeline, uint32_t *saved, int folder_fd);

void timeline_read(GArray *timeline, int folder_fd);

/* Gives the profile an even choice of the ticks and the spared ones, then `last`, which only a
 * timeline with ticks may do without. `site_ids` holds for each image an array of the profile's
 * site ids (uint32_t) by the ledger's. */
void timeline_export(const GArray *timeline, const struct timeline_tick *last,
                     const GPtrArray *site_ids, struct profile *profile);

#endif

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
    /* A tick has this many of the largest sites, */
    TIMELINE_SAMPLES = TICK_LARGEST_SITES,
    TIMELINE_RISING = 128,   /* this many smaller ones that are growing, */
    TIMELINE_BUSY = 48,      /* and the counts of this many of the busiest. */
    TIMELINE_CAPACITY = 256, /* Reaching it thins the ticks to half as many. */
    TIMELINE_SEALED = 80,    /* The most ticks in a profile. */
};

struct timeline_counts {
    uint64_t allocations, allocated, temporary;
};

struct timeline_activity {
    uint32_t image, site; /* As in struct candidate. */
    uint64_t idle_ns;     /* It had allocated nothing by then. */
    struct timeline_counts counts;
};

/* The figures mean what they do in struct tick. A timeline keeps only the entries in use. */
struct timeline_tick {
    uint64_t elapsed_ns, heap, mapped, resident, heap_high;
    struct timeline_counts counts;
    uint64_t sample_count;
    uint32_t busy_count, unused;
    struct candidate samples[TIMELINE_SAMPLES + TIMELINE_RISING]; /* Scored by live bytes. */
    struct timeline_activity busy[TIMELINE_BUSY];
};

static inline struct timeline_counts timeline_counts_of(const struct account *account)
{
    return (struct timeline_counts){account->allocations, account->allocated, account->temporary};
}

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

/* An array of ticks in a form of its own. */
GArray *timeline_create(void);
void timeline_get(const GArray *timeline, uint32_t index, struct timeline_tick *tick);

/* `saved` counts the ticks that the file has, and is reset if they are thinned. */
void timeline_append(GArray *timeline, const struct timeline_tick *tick, uint32_t *saved);

/* Brings the file in the open folder, and `saved`, up to date. */
void timeline_save(const GArray *timeline, uint32_t *saved, int folder_fd);

void timeline_read(GArray *timeline, int folder_fd);

/* Gives the profile an even choice of the ticks, then `last`, which only a
 * timeline with ticks may do without. `site_ids` holds for each image an array of the profile's
 * site ids (uint32_t) by the ledger's, or is NULL if the ticks have the profile's. */
void timeline_export(const GArray *timeline, const struct timeline_tick *last,
                     const GPtrArray *site_ids, struct profile *profile);

#endif

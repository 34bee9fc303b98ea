/* A recording as `top` follows it: the latest profile, what has changed in it, and its past.
 * Each reading is a new profile. */
#ifndef TOP_FEED_H
#define TOP_FEED_H

#include "analysis/stacks/paths.h"
#include "base/error.h"
#include "symbols/symbolizer.h"
#include "top/moments.h"
#include "top/readings.h"

struct feed {
    char *folder; /* NULL once there is nothing more to come. */
    struct symbolizer *symbolizer;
    struct profile profile;
    enum detail detail;
    struct paths paths;
    GArray *changes;         /* By site id. */
    GArray *history;         /* struct moment, in order. */
    GArray *latest, *marked; /* What each site had at the last reading, and at the mark. */
    uint64_t mark_ns;        /* Since the recording began. Zero if growth is the timeline's. */
    bool is_marked;          /* By the user. Otherwise the mark is the first reading. */
    bool is_lost;            /* The recording went, and its end was not seen. */
};

/* The first follows a recording in progress, and the second takes over a finished one's profile.
 * `symbols` must outlive the feed, which must not move. */
bool feed_init_live(struct feed *feed, const char *folder, const struct symbolizer_options *symbols,
                    enum detail detail, struct error *error);
void feed_init_finished(struct feed *feed, struct profile *profile, enum detail detail);
void feed_deinit(struct feed *feed);

/* If the folder has gone, it reads the file that was sealed from it, or keeps the last reading. */
void feed_update(struct feed *feed);

/* Counts growth from the last reading on. */
void feed_mark(struct feed *feed);

#endif

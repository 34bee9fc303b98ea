/* A set of disjoint address ranges, each with the site that mapped it. One thread at a time. */
#ifndef RECORDER_ACCOUNTING_RANGES_H
#define RECORDER_ACCOUNTING_RANGES_H

#include "recorder/loader/loaded.h"

struct ranges {
    struct range_node *nodes; /* A treap; index zero is none. */
    size_t capacity;
    uint32_t used, root, unused;
};

struct range_cut {
    struct range range;
    uint32_t site;
    int remnants; /* Of the range that it was cut from: none, one or two. */
    uint64_t serial;
};

/* The range must overlap none in the set. Fails for lack of memory. */
bool ranges_insert(struct ranges *ranges, struct range range, uint32_t site, uint64_t serial);

/* Removes the highest part of `window` that lies in a range whose serial is at most `serial`.
 * Returns false if there is none. */
bool ranges_cut(struct ranges *ranges, struct range window, uint64_t serial, struct range_cut *cut);

/* Removes the whole of the highest range that overlaps `window`, if there is one and its serial is
 * at most `serial`. */
bool ranges_take(struct ranges *ranges, struct range window, uint64_t serial,
                 struct range_cut *taken);

void ranges_deinit(struct ranges *ranges);

#endif

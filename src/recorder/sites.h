/* Gives each distinct stack, thread name and site its id in the ledger.
 *
 * Any thread may find; to intern, it holds the process's lock. The id is zero if there is none to
 * find, or the ledger cannot grow. A trail's frames get their stacks from the root down, and the
 * result is whether all have one.
 */
#ifndef RECORDER_SITES_H
#define RECORDER_SITES_H

#include "recorder/image.h"
#include "recorder/unwind/trail.h"

/* What hangs from a stack, its callees and its sites, forms a binary tree that branches on their
 * keys' hashed bits. New nodes are written one after another, so a program that repeats itself
 * reads them in order, where a hash table would miss the cache each time. */
struct site_node {
    uint32_t key;
    _Atomic uint32_t children, siblings[2];
};

enum { SITE_SEGMENTS = 32 };

/* Nodes by id. Each segment is twice as long as the one before, and none ever moves. */
struct site_nodes {
    struct site_node *segments[SITE_SEGMENTS];
};

struct sites {
    struct site_nodes of_stacks, of_sites;
    struct map name_ids;
};

/* Both need a site to have been interned before. */
bool sites_find_stacks(struct sites *sites, struct trail *trail);
uint32_t sites_find(const struct sites *sites, struct ledger_site site);

bool sites_intern_stacks(struct sites *sites, struct image *image, struct trail *trail);
uint16_t sites_intern_name(struct sites *sites, struct image *image,
                           const struct ledger_thread_name *name);
uint32_t sites_intern(struct sites *sites, struct image *image, struct ledger_site site);

enum ledger_call sites_call_of(const struct sites *sites, uint32_t site);

void sites_deinit(struct sites *sites);

#endif

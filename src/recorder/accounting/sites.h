/* Gives each distinct stack, thread name and site its id in the ledger.
 *
 * Any thread may find; to intern, it holds the process's lock. The id is zero if there is none to
 * find, or the ledger cannot grow. A trail's frames get their stacks from the root down, and the
 * result is whether all have one. A site comes with its stack's place in the tree.
 */
#ifndef RECORDER_ACCOUNTING_SITES_H
#define RECORDER_ACCOUNTING_SITES_H

#include "recorder/accounting/image.h"
#include "recorder/accounting/site_tree.h"
#include "recorder/unwind/trail.h"

struct sites {
    struct site_tree tree;
    struct site_tree python_tree; /* Its sites are keyed by their native part's id. */
    struct ledger_site *natives;  /* By id. */
    size_t native_count, native_capacity;
    uint8_t *spaces; /* enum ledger_space, by site, as far as the last that is not the heap's. */
    size_t space_capacity;
    struct map name_ids;
};

/* Both need a site to have been interned before. */
bool sites_find_stacks(struct sites *sites, struct trail *trail);
uint32_t sites_find(const struct sites *sites, struct ledger_site site, uint32_t place);

bool sites_intern_stacks(struct sites *sites, struct image *image, struct trail *trail);
uint16_t sites_intern_name(struct sites *sites, struct image *image,
                           const struct ledger_thread_name *name);
uint32_t sites_intern(struct sites *sites, struct image *image, struct ledger_site site,
                      uint32_t place);

/* A site's native part waits for a Python stack. It has an id of its own, and none in the ledger.
 */
uint32_t sites_find_native(const struct sites *sites, struct ledger_site site, uint32_t place);
uint32_t sites_intern_native(struct sites *sites, struct image *image, struct ledger_site site,
                             uint32_t place);
struct site_node sites_intern_python_stack(struct sites *sites, struct image *image,
                                           struct site_node caller, uint32_t frame);
uint32_t sites_intern_python(struct sites *sites, struct image *image, struct site_node stack,
                             uint32_t native);

/* Needs the lock. */
enum ledger_space sites_space_of(const struct sites *sites, uint32_t site);

void sites_deinit(struct sites *sites);

#endif

/* Adds up one image's accounts by site. The image may still be running. */
#ifndef FORMATS_LEDGER_TALLY_H
#define FORMATS_LEDGER_TALLY_H

#include "formats/ledger/file.h"
#include "profile/profile.h"

/* The arrays are indexed by the ledger's id minus one. */
struct tally {
    GArray *sites;      /* struct ledger_site */
    GArray *totals;     /* struct account, for each site */
    uint64_t heap_peak; /* The sum of the sites' peaks. */
    /* Some site had more freed than allocated, and shows nothing live. While threads run that
     * can be so, because their accounts are not read at one instant. */
    bool overdrawn;
};

void tally_deinit(struct tally *tally);

/* False if some of the tables are damaged; the rest are still counted. */
bool tally_read(struct tally *tally, struct ledger_file *file, const struct image *image);

static inline enum ledger_space tally_space(const struct tally *tally, uint32_t index)
{
    return ledger_call_space(g_array_index(tally->sites, struct ledger_site, index).call);
}

#endif

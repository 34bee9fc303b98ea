/* Adds up one image's accounts by site. The image may still be running. */
#ifndef FORMATS_LEDGER_TALLY_H
#define FORMATS_LEDGER_TALLY_H

#include "formats/ledger/file.h"
#include "profile/profile.h"

/* A site's index is the ledger's id minus one. */
struct tally {
    GArray *sites;      /* struct ledger_site */
    struct site *rows;  /* One for each, with nothing but its account. Borrowed. */
    uint64_t heap_peak; /* The sum of the sites' peaks. */
    /* Some site had more freed than allocated, and shows nothing live. While threads run that
     * can be so, because their accounts are not read at one instant. */
    bool overdrawn;
};

void tally_deinit(struct tally *tally);

/* Appends the rows to `table`, a profile's sites, so that the accounts need no copying. False if
 * some of the ledger's tables are damaged; the rest are still counted. */
bool tally_read(struct tally *tally, struct ledger_file *file, const struct image *image,
                GArray *table);

static inline enum ledger_space tally_space(const struct tally *tally, uint32_t index)
{
    return ledger_call_space(g_array_index(tally->sites, struct ledger_site, index).call);
}

#endif

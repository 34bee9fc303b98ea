/* Reads the bars of a ledger's images into a profile, and into the sample of short lives. */
#ifndef FORMATS_LEDGER_BARS_H
#define FORMATS_LEDGER_BARS_H

#include "formats/ledger/file.h"
#include "profile/short_lived.h"

/* `site_ids` has the profile's ids (uint32_t) by the ledger's. False if the table is damaged. */
bool ledger_read_bars(struct profile *profile, struct ledger_file *file, const struct image *image,
                      const GArray *site_ids, struct short_lived_sample *sample);

#endif

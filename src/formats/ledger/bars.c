#include "formats/ledger/bars.h"

#include "profile/histogram.h"

/* The other digits of a time are noise, which would fill the file. */
static uint64_t rounded(uint64_t time_ns)
{
    enum { KEPT_BITS = 4 };
    unsigned dropped = MAX(histogram_class(time_ns), KEPT_BITS) - KEPT_BITS;
    return time_ns >> dropped << dropped;
}

static void add(struct profile *profile, struct bar bar, enum histogram_kind kind, uint64_t least,
                uint64_t most)
{
    bar.kind = kind;
    /* A running program may have been changing them. */
    bar.least = MIN(least, most);
    bar.most = MAX(least, most);
    profile_add_bar(profile, bar);
}

static bool read_bar(struct profile *profile, struct site_id site, const struct ledger_bar *raw,
                     struct short_lived_sample *sample)
{
    struct bar bar = {site,
                      .blocks = (raw->weight + LEDGER_SAMPLED_BLOCK / 2) / LEDGER_SAMPLED_BLOCK};
    if (!site.index || !bar.blocks)
        return true;
    switch (raw->kind) {
    case LEDGER_BAR_SIZE:
        add(profile, bar, HISTOGRAM_SIZE, raw->least, raw->most);
        return true;
    case LEDGER_BAR_TEMPORARY:
    case LEDGER_BAR_SHORT_LIVED:
    case LEDGER_BAR_LONG_LIVED:
        if (raw->kind != LEDGER_BAR_TEMPORARY)
            short_lived_sample_add(sample, profile, site, bar.blocks,
                                   raw->kind == LEDGER_BAR_SHORT_LIVED);
        if (raw->least)
            add(profile, bar, HISTOGRAM_LIFETIME, rounded(raw->least), rounded(raw->most));
        return true;
    case LEDGER_BAR_RESIZES:
        add(profile, bar, HISTOGRAM_RESIZES, raw->least, raw->most);
        return true;
    case LEDGER_BAR_FINAL_SIZE:
        add(profile, bar, HISTOGRAM_FINAL_SIZE, raw->least, raw->most);
        return true;
    case LEDGER_BAR_UNFINISHED:
        add(profile, bar, HISTOGRAM_RESIZES, raw->least, raw->least);
        add(profile, bar, HISTOGRAM_FINAL_SIZE, raw->most, raw->most);
        return true;
    default:
        return false;
    }
}

bool ledger_read_bars(struct profile *profile, struct ledger_file *file, const struct image *image,
                      const GArray *site_ids, struct short_lived_sample *sample)
{
    g_autoptr(GArray) bars = g_array_new(FALSE, FALSE, sizeof(struct ledger_bar));
    bool sound = ledger_file_extend(file, image, LEDGER_BARS, bars);
    for (uint32_t i = 0; i < bars->len; i++) {
        const struct ledger_bar *raw = &g_array_index(bars, struct ledger_bar, i);
        /* An unfinished bar is used again, and may by now name a site that is newer than these. */
        if (raw->site < site_ids->len)
            sound &=
                read_bar(profile, (struct site_id){g_array_index(site_ids, uint32_t, raw->site)},
                         raw, sample);
    }
    return sound;
}

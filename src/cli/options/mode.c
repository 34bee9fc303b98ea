#include "cli/options/mode.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "ledger/layout.h"

#define SHORTEST_GAP_NS (10 * MILLISECOND_NS)

static bool parse_sample(const char *option, const char *word, uint64_t *bytes, struct error *error)
{
    if (!quantity_size(option, word, bytes, error))
        return false;
    return (*bytes > 0 && *bytes <= LEDGER_MAX_SAMPLE_INTERVAL) ||
           error_set(error, "--sample: '%s' is not from 1 byte to 1G; 512K suits most programs",
                     word);
}

static bool parse_every(const char *option, const char *word, uint64_t *every_ns,
                        struct error *error)
{
    return quantity_duration(option, word, every_ns, error) &&
           (*every_ns >= SHORTEST_GAP_NS ||
            error_set(error, "--every: '%s' is less than 10 ms", word));
}

static bool parse_keep(const char *option, const char *word, uint64_t *count, struct error *error)
{
    return quantity_count(option, word, count, error) &&
           (*count > 0 || error_set(error, "--keep: must be at least 1"));
}

void mode_options_add(struct arguments *arguments, struct recording_options *mode)
{
    const struct option_row rows[] = {
        {.help = "Python:"},
        {"no-python", NULL, "Record an interpreter as any native program",
         .given = &mode->no_python},
        {.help = "Long runs:"},
        {"sample", "SIZE", "Estimate from one sample for each SIZE allocated, such as 512K",
         .number = &mode->sample_interval, parse_sample},
        {"paused", NULL, "Count nothing until `heapledger start PID`", .given = &mode->paused},
        {"every", "TIME", "Save a snapshot this often, such as 10m",
         .number = &mode->series.every_ns, parse_every},
        {"keep", "N", "Keep only the newest N of those snapshots", .number = &mode->series.keep,
         parse_keep},
        {0},
    };
    arguments_add(arguments, rows);
}

bool mode_options_check(const struct recording_options *mode, struct error *error)
{
    return mode->series.every_ns || !mode->series.keep ||
           error_set(error, "--keep needs --every, as in: --every 10m --keep 6");
}

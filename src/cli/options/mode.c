#include "cli/options/mode.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "ledger/layout.h"

#define SHORTEST_GAP_NS (10 * MILLISECOND_NS)

enum { OPTION_SAMPLE = 640, OPTION_PAUSED, OPTION_EVERY, OPTION_KEEP };

static const struct argp_option option_table[] = {
    {"sample", OPTION_SAMPLE, "SIZE", 0,
     "Estimate from one sample for each SIZE allocated, such as 512K", 0},
    {"paused", OPTION_PAUSED, NULL, 0, "Count nothing until `heapledger start PID`", 0},
    {"every", OPTION_EVERY, "TIME", 0, "Save a snapshot this often, such as 10m", 0},
    {"keep", OPTION_KEEP, "N", 0, "Keep only the newest N of those snapshots", 0},
    {0},
};

static bool parse_sample(const char *word, uint64_t *bytes, struct error *error)
{
    if (!quantity_size("--sample", word, bytes, error))
        return false;
    return (*bytes > 0 && *bytes <= LEDGER_MAX_SAMPLE_INTERVAL) ||
           error_set(error, "--sample: '%s' is not from 1 byte to 1G; 512K suits most programs",
                     word);
}

static bool parse_every(const char *word, uint64_t *every_ns, struct error *error)
{
    return quantity_duration("--every", word, every_ns, error) &&
           (*every_ns >= SHORTEST_GAP_NS ||
            error_set(error, "--every: '%s' is less than 10 ms", word));
}

static bool parse_keep(const char *word, uint64_t *count, struct error *error)
{
    return quantity_count("--keep", word, count, error) &&
           (*count > 0 || error_set(error, "--keep: must be at least 1"));
}

static bool check_series(const struct series_options *series, struct error *error)
{
    return series->every_ns || !series->keep ||
           error_set(error, "--keep needs --every, as in: --every 10m --keep 6");
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct mode_input *input = state->input;
    switch (key) {
    case OPTION_SAMPLE:
        return parse_sample(word, &input->mode->sample_interval, input->error) ? 0 : EINVAL;
    case OPTION_PAUSED:
        input->mode->paused = true;
        return 0;
    case OPTION_EVERY:
        return parse_every(word, &input->mode->series.every_ns, input->error) ? 0 : EINVAL;
    case OPTION_KEEP:
        return parse_keep(word, &input->mode->series.keep, input->error) ? 0 : EINVAL;
    case ARGP_KEY_END:
        return check_series(&input->mode->series, input->error) ? 0 : EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp mode_options_argp = {.options = option_table, .parser = parse_option};

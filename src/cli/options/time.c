#include "cli/options/time.h"

#include "base/quantity.h"
#include "profile/ticks.h"

#include <string.h>

enum { OPTION_FROM = 0x6000, OPTION_TO };

static const struct argp_option option_table[] = {
    {"from", OPTION_FROM, "TIME", 0, "Only from this time on: 30s, 50%, or -5m from the end", 0},
    {"to", OPTION_TO, "TIME", 0, "Only up to this time", 0},
    {0},
};

static bool parse_moment(const char *flag, const char *word, struct moment *moment,
                         struct error *error)
{
    *moment = (struct moment){.given = true, .from_end = word[0] == '-'};
    word += moment->from_end;
    return strchr(word, '%') ? quantity_percent(flag, word, &moment->percent, error)
                             : quantity_duration(flag, word, &moment->nanoseconds, error);
}

static error_t parse_option(int key, char *word, struct argp_state *state)
{
    struct time_options *options = state->input;
    if (key == OPTION_FROM)
        return parse_moment("--from", word, &options->from, options->error) ? 0 : EINVAL;
    if (key == OPTION_TO)
        return parse_moment("--to", word, &options->to, options->error) ? 0 : EINVAL;
    return ARGP_ERR_UNKNOWN;
}

const struct argp time_options_argp = {.options = option_table, .parser = parse_option};

static uint64_t time_of(const struct moment *moment, uint64_t end_ns)
{
    uint64_t offset_ns =
        moment->nanoseconds + (uint64_t)MIN(moment->percent / 100 * (double)end_ns, 0x1p63);
    return moment->from_end ? end_ns - MIN(end_ns, offset_ns) : offset_ns;
}

bool time_options_apply(const struct time_options *options, struct selection *selection,
                        const char *name, struct error *error)
{
    uint64_t end_ns = ticks_end_ns(selection->profile);
    return !time_options_given(options) ||
           window_init(&selection->window, selection->profile, time_of(&options->from, end_ns),
                       options->to.given ? time_of(&options->to, end_ns) : end_ns, options->reach,
                       name, error);
}

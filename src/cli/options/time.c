#include "cli/options/time.h"

#include "base/quantity.h"
#include "profile/ticks.h"

#include <string.h>

static bool parse_moment(const char *flag, const char *word, void *data, struct error *error)
{
    struct moment *moment = data;
    *moment = (struct moment){.given = true, .from_end = word[0] == '-'};
    word += moment->from_end;
    return strchr(word, '%') ? quantity_percent(flag, word, &moment->percent, error)
                             : quantity_duration(flag, word, &moment->nanoseconds, error);
}

void time_options_add(struct arguments *arguments, const char *heading,
                      struct time_options *options)
{
    const struct option_row rows[] = {
        {.help = heading},
        {"from", "TIME", "Only from this time on: 30s, 50%, or -5m from the end",
         .read = parse_moment, &options->from},
        {"to", "TIME", "Only up to this time", .read = parse_moment, &options->to},
        {0},
    };
    arguments_add(arguments, rows);
}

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

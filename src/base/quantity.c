#include "base/quantity.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"

struct unit {
    const char *names; /* Each between spaces. The empty name lets a number stand alone. */
    uint64_t scale;
};

struct kind {
    const char *noun, *examples;
    bool compound; /* Terms add up, as in "1h30m". */
    struct unit units[8];
};

static const struct kind sizes = {
    .noun = "a size",
    .examples = "4096, 200M or 1.5GiB",
    .units = {{"  b byte bytes ", 1},
              {" k kb ki kib ", UINT64_C(1) << 10},
              {" m mb mi mib ", UINT64_C(1) << 20},
              {" g gb gi gib ", UINT64_C(1) << 30},
              {" t tb ti tib ", UINT64_C(1) << 40},
              {" p pb pi pib ", UINT64_C(1) << 50},
              {" e eb ei eib ", UINT64_C(1) << 60}},
};

static const struct kind counts = {
    .noun = "a count",
    .examples = "500, 1,000,000 or 2.5M",
    .units = {{"  ", 1}, {" k ", 1000}, {" m ", 1000000}, {" g ", 1000000000}},
};

static const struct kind percentages = {
    .noun = "a percentage",
    .examples = "5% or 0.5%",
    .units = {{" % percent ", 1}},
};

static const struct kind durations = {
    .noun = "a duration",
    .examples = "500ms, 30s, 10m or 1h30m",
    .compound = true,
    .units = {{" ns ", 1},
              {" us µs μs ", 1000},
              {" ms msec ", MILLISECOND_NS},
              {"  s sec secs second seconds ", SECOND_NS},
              {" m min mins minute minutes ", 60 * SECOND_NS},
              {" h hr hrs hour hours ", 3600 * SECOND_NS},
              {" d day days ", 86400 * SECOND_NS}},
};

static const char *skip_spaces(const char *text)
{
    while (g_unichar_isspace(g_utf8_get_char(text)))
        text = g_utf8_next_char(text);
    return text;
}

/* Exactly three digits must follow, so that "1,5G" is refused rather than read as 15 GiB. */
static bool is_group_mark(const char *text)
{
    return (*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3;
}

/* A long double holds every 64-bit integer on both of our architectures. */
static bool take_number(const char **cursor, long double *number)
{
    const char *text = *cursor;
    long double digits = 0, divisor = 1;
    bool seen = false, fraction = false;
    for (;; text++) {
        if (g_ascii_isdigit(*text)) {
            digits = digits * 10 + (*text - '0');
            divisor *= fraction ? 10 : 1;
            seen = true;
        } else if (*text == '.' && !fraction) {
            fraction = true;
        } else if (fraction || digits == 0 || !is_group_mark(text)) {
            break;
        }
    }
    *cursor = skip_spaces(text);
    *number = digits / divisor;
    return seen;
}

/* Zero for a name that is no unit of this kind. */
static uint64_t scale_of(const struct kind *kind, const char *name, size_t length)
{
    g_autofree char *lower = g_ascii_strdown(name, (gssize)length);
    g_autofree char *word = g_strconcat(" ", g_strchomp(lower), " ", NULL);
    for (const struct unit *unit = kind->units; unit->names; unit++)
        if (strstr(unit->names, word))
            return unit->scale;
    return 0;
}

static bool add_terms(const struct kind *kind, const char *text, long double *sum)
{
    text = skip_spaces(text);
    text += *text == '+';
    for (bool first = true; first || *text; first = false) {
        long double number = 0;
        if ((!first && !kind->compound) || !take_number(&text, &number))
            return false;
        size_t length = strcspn(text, "0123456789. \t\r\n");
        uint64_t scale = scale_of(kind, text, length);
        if (length == 0 ? !first || *text || (!scale && number != 0) : !scale)
            return false;
        *sum += number * scale;
        text = skip_spaces(text + length);
    }
    return true;
}

static bool parse(const struct kind *kind, const char *flag, const char *text, long double *value,
                  struct error *error)
{
    *value = 0;
    if (!g_utf8_validate(text, -1, NULL) || !add_terms(kind, text, value))
        return error_set(error, "%s takes %s such as %s, not '%.80s'", flag, kind->noun,
                         kind->examples, text);
    return roundl(*value) <= (long double)UINT64_MAX ||
           error_set(error, "%s: '%.80s' is too large", flag, text);
}

static bool parse_whole(const struct kind *kind, const char *flag, const char *text,
                        uint64_t *whole, struct error *error)
{
    long double value = 0;
    if (!parse(kind, flag, text, &value, error))
        return false;
    /* "1.5" alone is more likely a forgotten unit than a wish for two bytes. */
    bool bare = !text[strspn(text, "0123456789.,_+ ")];
    if (bare && fabsl(value - roundl(value)) > 1e-6L && !kind->compound)
        return error_set(error, "%s: '%.80s' is not a whole number; is its unit missing?", flag,
                         text);
    *whole = (uint64_t)roundl(value);
    return true;
}

bool quantity_size(const char *flag, const char *text, uint64_t *bytes, struct error *error)
{
    return parse_whole(&sizes, flag, text, bytes, error);
}

bool quantity_count(const char *flag, const char *text, uint64_t *count, struct error *error)
{
    return parse_whole(&counts, flag, text, count, error);
}

bool quantity_percent(const char *flag, const char *text, double *percent, struct error *error)
{
    long double value = 0;
    if (!parse(&percentages, flag, text, &value, error))
        return false;
    *percent = (double)value;
    return true;
}

bool quantity_duration(const char *flag, const char *text, uint64_t *nanoseconds,
                       struct error *error)
{
    return parse_whole(&durations, flag, text, nanoseconds, error);
}

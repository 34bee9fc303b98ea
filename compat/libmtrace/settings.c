#include "settings.h"

#include "recorder/lifecycle/environment.h"
#include "recorder/support/os.h"

#include <string.h>

enum { DEFAULT_DEPTH = 32, LOWER_CASE = 'a' - 'A' };

static void complain(const char *variable, const char *expected)
{
    char line[160];
    struct text text = text_in(line, sizeof line);
    text_add(&text, "libmtrace: ignoring ");
    text_add_bytes(&text, variable, strlen(variable) - strlen("="));
    text_add(&text, ": expected ");
    text_add(&text, expected);
    text_add(&text, "\n");
    os_write(2, line, text.length, OS_AT_POSITION);
}

static bool parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "kmg";
    const char *start = text;
    uint64_t number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *text - '0', &number))
            return false;
    const char *unit = *text && !text[1] ? strchr(units, *text | LOWER_CASE) : NULL;
    if (text == start || (*text && !unit))
        return false;
    uint64_t factor = unit ? UINT64_C(1) << 10 * (unit - units + 1) : 1;
    return !__builtin_mul_overflow(number, factor, size);
}

static bool read_number(char **environment, const char *variable, const char *expected,
                        uint64_t *number)
{
    const char *value = environment_find(environment, variable);
    uint64_t parsed = 0;
    if (!value || !*value)
        return false;
    if (!parse_size(value, &parsed)) {
        complain(variable, expected);
        return false;
    }
    *number = parsed;
    return true;
}

/* `word` is in lower case. */
static bool is_word(const char *text, const char *word)
{
    for (; *word && (*text | LOWER_CASE) == *word; word++)
        text++;
    return !*word && !*text;
}

static enum mode read_mode(char **environment)
{
    const char *value = environment_find(environment, "MTRACE_REPORTING_MODE=");
    if (value && is_word(value, "full"))
        return MODE_FULL;
    if (value && is_word(value, "alloc"))
        return MODE_ALLOC;
    return value && is_word(value, "atop") ? MODE_ATOP : MODE_RESIDENT;
}

struct settings settings_read(char **environment)
{
    const char *log_dir = environment_find(environment, "MTRACE_LOG_DIR=");
    struct settings settings = {
        .log_dir = log_dir && *log_dir ? log_dir : NULL,
        .readable = environment_find(environment, "MTRACE_HUMAN_READABLE="),
        .mode = read_mode(environment),
        .depth = DEFAULT_DEPTH,
        .high_mark = UINT64_MAX,
    };
    const char *size = "a size, such as 400 or 64K";
    read_number(environment, "MTRACE_BACKTRACE_DEPTH=", "a number of frames", &settings.depth);
    bool low = read_number(environment, "MTRACE_ALLOC_MINWMARK=", size, &settings.low_mark);
    bool high = read_number(environment, "MTRACE_ALLOC_MAXWMARK=", size, &settings.high_mark);
    if (low || high)
        settings.mode = MODE_WATERMARKS;
    return settings;
}

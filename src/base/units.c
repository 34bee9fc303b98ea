#include "base/units.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static struct figure figure_of(const char *format, ...)
{
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

static struct figure three_digits(double value, const char *unit)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    const char *format = value < 9.995 ? "%.2f" : value < 99.95 ? "%.1f" : "%.0f";
    return figure_of("%s %s", g_ascii_formatd(digits, sizeof digits, format, value), unit);
}

struct figure units_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return figure_of("%" PRIu64 " B", bytes);
    size_t unit = 0;
    double value = (double)bytes / 1024;
    for (; value >= 999.5; unit++)
        value /= 1024;
    return three_digits(value, units[unit]);
}

struct figure units_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {{0}};
    char *end = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return figure;
}

struct figure units_count_of(uint64_t count, const char *noun)
{
    const char *plural = g_str_has_suffix(noun, "s") ? "es" : "s";
    return figure_of("%s %s%s", units_count(count).text, noun, count == 1 ? "" : plural);
}

struct figure units_share(uint64_t part, uint64_t whole)
{
    if (part == 0 || whole == 0)
        return figure_of("0%%");
    double percent = 100 * (double)part / (double)whole;
    if (percent < 1)
        return figure_of("<1%%");
    return figure_of("%.0f%%", part < whole ? MIN(percent, 99) : percent);
}

struct figure units_duration(uint64_t nanoseconds)
{
    uint64_t seconds = nanoseconds / 1000000000;
    uint64_t minutes = seconds / 60;
    uint64_t hours = minutes / 60;
    if (nanoseconds < 999500000)
        return three_digits((double)nanoseconds / 1e6, "ms");
    if (minutes < 2)
        return three_digits((double)nanoseconds / 1e9, "s");
    if (hours == 0)
        return figure_of("%" PRIu64 " min %" PRIu64 " s", minutes, seconds % 60);
    if (hours < 48)
        return figure_of("%" PRIu64 " h %" PRIu64 " min", hours, minutes % 60);
    return figure_of("%" PRIu64 " d %" PRIu64 " h", hours / 24, hours % 24);
}

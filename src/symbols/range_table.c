#include "symbols/range_table.h"

#include "base/compare.h"

#include <string.h>

enum { DIGIT_BITS = 9, DIGITS = 1 << DIGIT_BITS };

void range_table_deinit(struct range_table *table)
{
    g_clear_pointer(&table->ranges, g_array_unref);
}

void range_table_add(struct range_table *table, uint64_t start, uint64_t end, uint64_t value)
{
    if (start >= end)
        return;
    if (!table->ranges)
        table->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    struct range range = {.start = start, .end = end, .value = value};
    g_array_append_val(table->ranges, range);
    table->sorted = false;
}

/* Several times as quick as comparing, on the 100,000 symbols of a large program. */
static void radix_sort(struct range *ranges, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= ranges[i].start ^ ranges[0].start;
    g_autofree struct range *spare = g_new(struct range, count);
    struct range *from = ranges, *to = spare;
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        uint32_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(from[i].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
        struct range *filled = to;
        to = from;
        from = filled;
    }
    if (from != ranges)
        memcpy(ranges, from, count * sizeof *ranges);
}

/* Both ways are stable. */
static void sort(struct range_table *table)
{
    if (table->ranges->len >= DIGITS)
        radix_sort(&g_array_index(table->ranges, struct range, 0), table->ranges->len);
    else
        g_array_sort(table->ranges, compare_leading_numbers);
    uint64_t reach = 0;
    for (size_t i = 0; i < table->ranges->len; i++) {
        struct range *range = &g_array_index(table->ranges, struct range, i);
        reach = MAX(reach, range->end);
        range->reach = reach;
    }
    table->sorted = true;
}

const struct range *range_table_find(struct range_table *table, uint64_t address)
{
    if (!table->ranges)
        return NULL;
    if (!table->sorted)
        sort(table);
    const struct range *ranges = &g_array_index(table->ranges, struct range, 0);
    size_t low = 0, high = table->ranges->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct range *found = NULL;
    while (low-- > 0 && ranges[low].reach > address) {
        if (found && ranges[low].start != found->start)
            break;
        if (ranges[low].end > address)
            found = &ranges[low];
    }
    return found;
}

const struct range *range_table_next(const struct range_table *table, const struct range *range,
                                     uint64_t address)
{
    const struct range *end = &g_array_index(table->ranges, struct range, table->ranges->len);
    for (const struct range *next = range + 1; next < end && next->start == range->start; next++)
        if (next->end > address)
            return next;
    return NULL;
}

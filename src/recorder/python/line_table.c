#include "recorder/python/line_table.h"

enum {
    NO_LINE = -128,
    STARTS_ENTRY = 0x80,
    FORM_ONE_LINE = 10,
    FORM_NO_COLUMNS = 13,
    FORM_NONE = 15,
};

static uint8_t take(const struct line_table *table, struct line_cursor *cursor)
{
    return cursor->next < table->size ? table->bytes[cursor->next++] : 0;
}

/* Pairs of bytes: a length, and the change of line after it. */
static void step_3_9(const struct line_table *table, struct line_cursor *cursor)
{
    if (cursor->next)
        cursor->line += (int8_t)take(table, cursor);
    cursor->end = cursor->next < table->size ? cursor->end + take(table, cursor) : INT64_MAX;
}

/* Pairs of bytes: a length, and the change of line before it. */
static void step_3_10(const struct line_table *table, struct line_cursor *cursor)
{
    cursor->end += take(table, cursor);
    int8_t change = (int8_t)take(table, cursor);
    cursor->line += change == NO_LINE ? 0 : change;
}

static int32_t take_signed(const struct line_table *table, struct line_cursor *cursor)
{
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
        byte = take(table, cursor);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* Entries of any length, whose first byte has a form and a count of instructions. */
static void step_3_11(const struct line_table *table, struct line_cursor *cursor)
{
    uint8_t first = take(table, cursor);
    int form = first >> 3 & 15;
    cursor->end += INT64_C(2) * ((first & 7) + 1);
    if (form >= FORM_NO_COLUMNS && form != FORM_NONE)
        cursor->line += take_signed(table, cursor);
    else if (form >= FORM_ONE_LINE && form != FORM_NONE)
        cursor->line += form - FORM_ONE_LINE;
    while (cursor->next < table->size && !(table->bytes[cursor->next] & STARTS_ENTRY))
        cursor->next++;
}

int32_t line_table_find(const struct line_table *table, struct line_cursor *cursor, int64_t offset)
{
    if (!cursor->next || offset < cursor->start)
        *cursor = (struct line_cursor){.line = table->first_line};
    while (offset >= cursor->end && cursor->next < table->size) {
        cursor->start = cursor->end;
        if (table->minor >= 11)
            step_3_11(table, cursor);
        else if (table->minor == 10)
            step_3_10(table, cursor);
        else
            step_3_9(table, cursor);
    }
    return cursor->line;
}

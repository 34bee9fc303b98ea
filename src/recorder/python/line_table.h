/* Decodes a code object's table of lines, in the three forms that CPython has had since 3.9. */
#ifndef RECORDER_PYTHON_LINE_TABLE_H
#define RECORDER_PYTHON_LINE_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* The bytecode from `start` up to `end` has `line`, and the table goes on at `next`. */
struct line_cursor {
    int64_t start, end;
    size_t next;
    int32_t line;
};

struct line_table {
    const uint8_t *bytes;
    size_t size;
    int32_t first_line;
    unsigned minor;
};

/* `offset` is in bytes. An instruction without a line takes the last before it. The cursor starts
 * zeroed, and spares a long function's table from being read anew for each instruction. */
int32_t line_table_find(const struct line_table *table, struct line_cursor *cursor, int64_t offset);

#endif

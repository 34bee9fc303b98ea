/* Finds the entry of .eh_frame that describes an address, through a sorted table.
 * It reads nothing outside the table's bounds, whatever the bytes say. */
#ifndef RECORDER_UNWIND_CFI_ENTRY_H
#define RECORDER_UNWIND_CFI_ENTRY_H

#include "recorder/unwind/cfi_cursor.h"

/* A function's start and its FDE, less the table's base. */
struct cfi_table_row {
    int32_t function, entry;
};

struct cfi_table {
    uintptr_t start, end; /* Readable memory that holds .eh_frame. */
    uintptr_t base;
    const void *rows; /* In the order of their functions. They may be unaligned. */
    size_t row_count;
};

/* Takes the rows of .eh_frame_hdr, which lies within the bounds. There are none if `header` is
 * zero, or has no table that can be searched. */
struct cfi_table cfi_table_of_header(uintptr_t header, uintptr_t start, uintptr_t end);

/* An FDE, with what it takes from its CIE. */
struct cfi_entry {
    uintptr_t function_start, function_size;
    uint64_t code_factor, data_factor, return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct cfi_cursor initial_instructions, instructions;
};

bool cfi_find_entry(const struct cfi_table *table, uintptr_t address, struct cfi_entry *entry);

/* Fails unless an FDE starts at `record`. */
bool cfi_read_entry(const struct cfi_table *table, uintptr_t record, struct cfi_entry *entry);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uintptr_t cfi_pointer(struct cfi_cursor *cursor, uint8_t encoding);

#endif

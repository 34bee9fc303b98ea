/* Finds the entry of .eh_frame that describes an address, through .eh_frame_hdr's sorted table.
 * It reads nothing outside the table's bounds, whatever the bytes say. */
#ifndef RECORDER_UNWIND_CFI_ENTRY_H
#define RECORDER_UNWIND_CFI_ENTRY_H

#include "recorder/unwind/cfi_cursor.h"

struct cfi_table {
    uintptr_t header;     /* .eh_frame_hdr, or zero. */
    uintptr_t start, end; /* Readable memory that holds it and .eh_frame. */
};

/* An FDE, with what it takes from its CIE. */
struct cfi_entry {
    uintptr_t function_start;
    uint64_t code_factor, data_factor, return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct cfi_cursor initial_instructions, instructions;
};

bool cfi_find_entry(const struct cfi_table *table, uintptr_t address, struct cfi_entry *entry);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uintptr_t cfi_pointer(struct cfi_cursor *cursor, uint8_t encoding);

#endif

#include "recorder/unwind/cfi_entry.h"

/* DW_EH_PE_*: the low half gives the format, and the high half what the value is relative to. */
enum {
    PE_FORMAT = 0x0f,
    PE_ULEB128 = 0x01,
    PE_UDATA2 = 0x02,
    PE_UDATA4 = 0x03,
    PE_UDATA8 = 0x04,
    PE_SLEB128 = 0x09,
    PE_SDATA2 = 0x0a,
    PE_SDATA4 = 0x0b,
    PE_SDATA8 = 0x0c,
    PE_BASE = 0x70,
    PE_PCREL = 0x10,
    PE_DATAREL = 0x30,
};

static uint64_t read_format(struct cfi_cursor *cursor, uint8_t format)
{
    switch (format) {
    case 0:
    case PE_UDATA8:
    case PE_SDATA8:
        return cfi_unsigned(cursor, 8);
    case PE_UDATA2:
        return cfi_unsigned(cursor, 2);
    case PE_UDATA4:
        return cfi_unsigned(cursor, 4);
    case PE_SDATA2:
        return cfi_signed(cursor, 2);
    case PE_SDATA4:
        return cfi_signed(cursor, 4);
    case PE_ULEB128:
        return cfi_uleb(cursor);
    case PE_SLEB128:
        return cfi_sleb(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

uintptr_t cfi_pointer(struct cfi_cursor *cursor, uint8_t encoding)
{
    uintptr_t base = (encoding & PE_BASE) == PE_PCREL ? cursor->at : 0;
    if (!base && (encoding & PE_BASE))
        cursor->failed = true;
    return base + read_format(cursor, encoding & PE_FORMAT);
}

static struct cfi_cursor cursor_at(const struct cfi_table *table, uintptr_t address)
{
    bool inside = address && address >= table->start && address < table->end;
    return (struct cfi_cursor){address, table->end, !inside};
}

static struct cfi_cursor record_at(const struct cfi_table *table, uintptr_t address)
{
    struct cfi_cursor cursor = cursor_at(table, address);
    uint64_t length = cfi_unsigned(&cursor, 4);
    if (length == UINT32_MAX)
        length = cfi_unsigned(&cursor, 8);
    return cfi_take(&cursor, length);
}

struct cfi_table cfi_table_of_header(uintptr_t header, uintptr_t start, uintptr_t end)
{
    struct cfi_table table = {.start = start, .end = end, .base = header};
    struct cfi_cursor cursor = cursor_at(&table, header);
    uint8_t version = cfi_unsigned(&cursor, 1);
    uint8_t section_encoding = cfi_unsigned(&cursor, 1);
    uint8_t count_encoding = cfi_unsigned(&cursor, 1);
    uint8_t row_encoding = cfi_unsigned(&cursor, 1);
    read_format(&cursor, section_encoding & PE_FORMAT);
    uint64_t count = read_format(&cursor, count_encoding);
    if (!cursor.failed && version == 1 && row_encoding == (PE_DATAREL | PE_SDATA4) &&
        count <= (cursor.end - cursor.at) / sizeof(struct cfi_table_row)) {
        table.rows = (const void *)cursor.at;
        table.row_count = count;
    }
    return table;
}

/* Returns the last FDE that starts at or before the address, or zero. */
static uintptr_t search_rows(const struct cfi_table *table, uintptr_t address)
{
    const char *rows = table->rows;
    struct cfi_table_row row;
    uintptr_t found = 0;
    for (uint64_t low = 0, high = table->row_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        /* The table is seldom in the cache, and the next row is one of these two. */
        __builtin_prefetch(rows + (low + middle) / 2 * sizeof row);
        __builtin_prefetch(rows + (middle + high + 1) / 2 * sizeof row);
        memcpy(&row, rows + middle * sizeof row, sizeof row);
        if (table->base + row.function <= address) {
            found = table->base + row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static bool parse_augmentation(struct cfi_cursor letters, struct cfi_cursor data,
                               struct cfi_entry *entry)
{
    for (uint64_t letter; (letter = cfi_unsigned(&letters, 1));) {
        if (letter == 'R')
            entry->pointer_encoding = cfi_unsigned(&data, 1);
        else if (letter == 'P')
            read_format(&data, cfi_unsigned(&data, 1) & PE_FORMAT);
        else if (letter == 'L')
            cfi_unsigned(&data, 1);
        else if (letter == 'S')
            entry->is_signal_frame = true;
        else if (letter != 'B' && letter != 'G') /* AArch64's key and tags carry no data. */
            return false;
    }
    return !data.failed;
}

static bool parse_common(struct cfi_cursor cie, struct cfi_entry *entry, bool *augmented)
{
    uint64_t id = cfi_unsigned(&cie, 4);
    uint64_t version = cfi_unsigned(&cie, 1);
    struct cfi_cursor letters = cie;
    while (cfi_unsigned(&cie, 1)) {
    }
    uint64_t first_letter = cfi_unsigned(&letters, 1);
    *augmented = first_letter == 'z';
    if (id != 0 || (version != 1 && version != 3) || (first_letter && !*augmented))
        return false;

    entry->code_factor = cfi_uleb(&cie);
    entry->data_factor = cfi_sleb(&cie);
    entry->return_register = version == 1 ? cfi_unsigned(&cie, 1) : cfi_uleb(&cie);
    if (*augmented && !parse_augmentation(letters, cfi_take(&cie, cfi_uleb(&cie)), entry))
        return false;
    entry->initial_instructions = cie;
    return !cie.failed;
}

bool cfi_read_entry(const struct cfi_table *table, uintptr_t record, struct cfi_entry *entry)
{
    *entry = (struct cfi_entry){0};
    struct cfi_cursor fde = record_at(table, record);
    uintptr_t cie_address = fde.at;
    cie_address -= cfi_unsigned(&fde, 4);
    bool augmented;
    if (fde.failed || !parse_common(record_at(table, cie_address), entry, &augmented))
        return false;

    entry->function_start = cfi_pointer(&fde, entry->pointer_encoding);
    entry->function_size = read_format(&fde, entry->pointer_encoding & PE_FORMAT);
    if (augmented)
        cfi_take(&fde, cfi_uleb(&fde));
    entry->instructions = fde;
    return !fde.failed;
}

bool cfi_find_entry(const struct cfi_table *table, uintptr_t address, struct cfi_entry *entry)
{
    return cfi_read_entry(table, search_rows(table, address), entry) &&
           address - entry->function_start < entry->function_size;
}

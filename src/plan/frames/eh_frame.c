#include "plan/frames/eh_frame.h"

#include <dwarf.h>
#include <string.h>

enum {
    WORD = 8,
    HEADER_SIZE = 12,
    /* The recorder runs an entry's instructions from their start. */
    USUAL_ENTRY_SIZE = 160,
    LARGEST_ENTRY_SIZE = 2 * USUAL_ENTRY_SIZE,
    /* Where an FDE's fields are. */
    FDE_START = 8,
    FDE_SIZE = 12,
};

/* As in .eh_frame_hdr, but `entry` counts from the first record until the header's size is known.
 */
struct row {
    uint32_t function, entry;
};

struct writer {
    const struct frame_cpu *cpu;
    GByteArray *records;
    GArray *rows;
    bool is_open;
    struct row open;
    uint32_t location, end;
    struct frame_rule rule; /* In force at `location`. */
};

static void put_byte(GByteArray *out, uint8_t byte)
{
    g_byte_array_append(out, &byte, 1);
}

static void set_word(GByteArray *out, size_t at, uint32_t word)
{
    word = GUINT32_TO_LE(word);
    memcpy(out->data + at, &word, sizeof word);
}

static void put_word(GByteArray *out, uint32_t word)
{
    g_byte_array_set_size(out, out->len + sizeof word);
    set_word(out, out->len - sizeof word, word);
}

static void put_uleb(GByteArray *out, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(out, value | 0x80);
    put_byte(out, value);
}

static void close_record(GByteArray *out, uint32_t start)
{
    while (out->len % 4)
        put_byte(out, DW_CFA_nop);
    set_word(out, start, out->len - start - 4);
}

static void put_common_entry(struct writer *writer)
{
    const uint8_t *numbers = writer->cpu->dwarf_numbers;
    const uint8_t fields[] = {1,
                              'z',
                              'R',
                              0,
                              1,
                              -WORD & 0x7f,
                              numbers[FRAME_RETURN],
                              1,
                              DW_EH_PE_pcrel | DW_EH_PE_sdata4,
                              DW_CFA_def_cfa,
                              numbers[FRAME_SP],
                              0};
    put_word(writer->records, 0);
    put_word(writer->records, 0);
    g_byte_array_append(writer->records, fields, sizeof fields);
    close_record(writer->records, 0);
}

static void open_entry(struct writer *writer, uint32_t address)
{
    GByteArray *out = writer->records;
    writer->is_open = true;
    writer->open = (struct row){address, out->len};
    writer->location = address;
    writer->rule = (struct frame_rule){.cfa_base = FRAME_SP};
    put_word(out, 0);
    put_word(out, out->len); /* How far back the CIE is. */
    put_word(out, 0);
    put_word(out, 0);
    put_byte(out, 0);
}

static void close_entry(struct writer *writer)
{
    if (!writer->is_open)
        return;
    writer->is_open = false;
    set_word(writer->records, writer->open.entry + FDE_SIZE, writer->end - writer->open.function);
    close_record(writer->records, writer->open.entry);
    g_array_append_val(writer->rows, writer->open);
}

static void advance(struct writer *writer, uint32_t address)
{
    uint32_t distance = address - writer->location;
    writer->location = address;
    if (distance > UINT8_MAX) {
        put_byte(writer->records, DW_CFA_advance_loc4);
        put_word(writer->records, distance);
    } else if (distance > 0x3f) {
        put_byte(writer->records, DW_CFA_advance_loc1);
        put_byte(writer->records, distance);
    } else if (distance) {
        put_byte(writer->records, DW_CFA_advance_loc | distance);
    }
}

static void put_place(GByteArray *out, uint8_t number, int32_t place)
{
    if (place == FRAME_SAME) {
        put_byte(out, DW_CFA_restore | number);
    } else if (place == FRAME_UNDEFINED) {
        put_byte(out, DW_CFA_undefined);
        put_byte(out, number);
    } else {
        put_byte(out, DW_CFA_offset | number);
        put_uleb(out, -place / WORD);
    }
}

static void put_rule(struct writer *writer, uint32_t address, const struct frame_rule *rule)
{
    GByteArray *out = writer->records;
    const uint8_t *numbers = writer->cpu->dwarf_numbers;
    if (writer->is_open && memcmp(rule, &writer->rule, sizeof *rule) == 0)
        return;
    if (out->len - writer->open.entry > USUAL_ENTRY_SIZE)
        close_entry(writer);
    if (!writer->is_open)
        open_entry(writer, address);
    advance(writer, address);
    if (rule->cfa_base != writer->rule.cfa_base) {
        put_byte(out, DW_CFA_def_cfa_register);
        put_byte(out, numbers[rule->cfa_base]);
    }
    if (rule->cfa_offset != writer->rule.cfa_offset) {
        put_byte(out, DW_CFA_def_cfa_offset);
        put_uleb(out, rule->cfa_offset);
    }
    for (int i = 0; i < writer->cpu->kept_count; i++)
        if (rule->places[i] != writer->rule.places[i])
            put_place(out, numbers[i], rule->places[i]);
    writer->rule = *rule;
}

static uint32_t header_size(const struct writer *writer)
{
    return HEADER_SIZE + writer->rows->len * sizeof(struct row);
}

static GByteArray *join(struct writer *writer)
{
    const uint8_t encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                 DW_EH_PE_datarel | DW_EH_PE_sdata4};
    uint32_t first_record = header_size(writer);
    GByteArray *out = g_byte_array_sized_new(first_record + writer->records->len);
    g_byte_array_append(out, encodings, sizeof encodings);
    put_word(out, first_record - out->len);
    put_word(out, writer->rows->len);
    for (uint32_t i = 0; i < writer->rows->len; i++) {
        struct row row = g_array_index(writer->rows, struct row, i);
        put_word(out, row.function);
        put_word(out, first_record + row.entry);
        set_word(writer->records, row.entry + FDE_START,
                 row.function - (first_record + row.entry + FDE_START));
    }
    return g_byte_array_append(out, writer->records->data, writer->records->len);
}

GByteArray *eh_frame_write(const struct inference *inference, size_t most_bytes)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    struct writer writer = {inference->listing.cpu, records, rows, .is_open = false};
    put_common_entry(&writer);
    for (uint32_t i = 1; i < inference->listing.count &&
                         header_size(&writer) + records->len + LARGEST_ENTRY_SIZE <= most_bytes;
         i++) {
        const struct line *line = &inference->listing.lines[i];
        struct frame_rule rule;
        if (inference_rule(inference, i, &rule)) {
            put_rule(&writer, line->address, &rule);
            writer.end = line->address + line->instruction.size;
        } else if (line->instruction.flow != FLOW_PADDING) {
            close_entry(&writer);
        }
    }
    close_entry(&writer);
    return join(&writer);
}

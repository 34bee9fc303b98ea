#include "symbols/line_table.h"

#include <dwarf.h>

struct row {
    uint64_t address;
    uint32_t file, line;
};

struct machine {
    struct line_table *table;
    struct reader program;
    struct row row;
    uint32_t sequence_start; /* An index of the table's rows. */
};

static const struct row first_row = {.file = 1, .line = 1};

static struct row *row_at(const struct line_table *table, size_t index)
{
    return &g_array_index(table->rows, struct row, index);
}

/* Of several rows for one address, the last describes the instruction there. */
static void add_row(struct machine *machine)
{
    GArray *rows = machine->table->rows;
    struct row *last =
        rows->len > machine->sequence_start ? row_at(machine->table, rows->len - 1) : NULL;
    if (last && last->address == machine->row.address)
        *last = machine->row;
    else if (!last || last->line != machine->row.line || last->file != machine->row.file)
        g_array_append_val(rows, machine->row);
}

static void end_sequence(struct machine *machine)
{
    struct line_table *table = machine->table;
    uint32_t first = machine->sequence_start, end = table->rows->len;
    if (first < end && row_at(table, first)->address >= table->header.sections->code_start)
        range_table_add(&table->sequences, row_at(table, first)->address, machine->row.address,
                        (uint64_t)first << 32 | end);
    else
        g_array_set_size(table->rows, first);
    machine->sequence_start = table->rows->len;
    machine->row = first_row;
}

static void advance(struct machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->table->header.instruction_size;
}

static void run_extended(struct machine *machine)
{
    struct reader operation = reader_slice(&machine->program, reader_varint(&machine->program));
    uint64_t opcode = reader_sized(&operation, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = reader_sized(&operation, reader_left(&operation));
}

static void run_standard(struct machine *machine, unsigned opcode)
{
    const struct line_header *header = &machine->table->header;
    struct reader *program = &machine->program;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, reader_varint(program));
        break;
    case DW_LNS_advance_line:
        machine->row.line += reader_signed_varint(program);
        break;
    case DW_LNS_set_file:
        machine->row.file = reader_varint(program);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (UINT8_MAX - header->opcode_base) / header->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += reader_sized(program, 2);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            reader_varint(program);
    }
}

static void run_special(struct machine *machine, unsigned opcode)
{
    const struct line_header *header = &machine->table->header;
    unsigned step = opcode - header->opcode_base;
    advance(machine, step / header->line_range);
    machine->row.line += header->line_base + step % header->line_range;
    add_row(machine);
}

void line_table_init(struct line_table *table, const struct line_sections *sections,
                     struct reader lines, const char *compile_folder)
{
    *table = (struct line_table){.rows = g_array_new(FALSE, FALSE, sizeof(struct row))};
    line_header_init(&table->header, sections, lines, compile_folder);
    struct machine machine = {.table = table, .program = table->header.program, .row = first_row};
    while (reader_left(&machine.program)) {
        unsigned opcode = reader_sized(&machine.program, 1);
        if (opcode >= table->header.opcode_base)
            run_special(&machine, opcode);
        else if (opcode == 0)
            run_extended(&machine);
        else
            run_standard(&machine, opcode);
    }
}

void line_table_deinit(struct line_table *table)
{
    line_header_deinit(&table->header);
    g_clear_pointer(&table->rows, g_array_unref);
    range_table_deinit(&table->sequences);
}

struct location line_table_find(struct line_table *table, uint64_t address)
{
    const struct range *sequence = range_table_find(&table->sequences, address);
    if (!sequence)
        return (struct location){0};
    size_t found = sequence->value >> 32, end = (uint32_t)sequence->value;
    while (end - found > 1) {
        size_t middle = found + (end - found) / 2;
        if (row_at(table, middle)->address <= address)
            found = middle;
        else
            end = middle;
    }
    const struct row *row = row_at(table, found);
    return (struct location){.file = line_header_path(&table->header, row->file),
                             .line = row->line};
}

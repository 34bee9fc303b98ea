/* The header of a unit's DWARF line table, versions 2 to 5, and the source paths in it. */
#ifndef SYMBOLS_LINE_HEADER_H
#define SYMBOLS_LINE_HEADER_H

#include "base/reader.h"

#include <glib.h>

/* What all the line tables of a file share. */
struct line_sections {
    struct reader strings, line_strings;
    uint64_t code_start; /* Code that the linker discarded is left below this. */
    GStringChunk *paths;
};

struct line_header {
    const struct line_sections *sections;
    const char *compile_folder;
    uint16_t version;
    uint8_t offset_size, instruction_size, line_range, opcode_base;
    int line_base;
    const uint8_t *operand_counts; /* Of the opcodes from 1 to below `opcode_base`. */
    GArray *folders, *files;
    struct reader program;
};

/* `lines` stands at the table. A damaged header gives an empty program. The arguments must outlive
 * it. */
void line_header_init(struct line_header *header, const struct line_sections *sections,
                      struct reader lines, const char *compile_folder);
void line_header_deinit(struct line_header *header);

/* A file's path, absolute if the compiler's folder is, or NULL. It lives in `sections->paths`. */
const char *line_header_path(struct line_header *header, uint64_t file);

#endif

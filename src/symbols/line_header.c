#include "symbols/line_header.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* A folder or a file. */
struct entry {
    const char *name;
    uint64_t folder;
    const char *path; /* Made when first asked for. */
};

struct field {
    uint64_t number;
    const char *text;
};

static struct field string_at(struct reader section, uint64_t offset)
{
    reader_take(&section, offset);
    return (struct field){.text = reader_left(&section) ? reader_string(&section) : NULL};
}

static struct field read_field(const struct line_header *header, struct reader *reader,
                               uint64_t form)
{
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = reader_string(reader)};
    case DW_FORM_line_strp:
        return string_at(header->sections->line_strings, reader_sized(reader, header->offset_size));
    case DW_FORM_strp:
        return string_at(header->sections->strings, reader_sized(reader, header->offset_size));
    case DW_FORM_udata:
        return (struct field){.number = reader_varint(reader)};
    case DW_FORM_data1:
        return (struct field){.number = reader_sized(reader, 1)};
    case DW_FORM_data2:
        return (struct field){.number = reader_sized(reader, 2)};
    case DW_FORM_data4:
        return (struct field){.number = reader_sized(reader, 4)};
    case DW_FORM_data8:
        return (struct field){.number = reader_sized(reader, 8)};
    case DW_FORM_data16:
    case DW_FORM_block:
        reader_take(reader, form == DW_FORM_block ? reader_varint(reader) : 16);
        return (struct field){0};
    default:
        reader->failed = true;
        return (struct field){0};
    }
}

/* Version 5 first says which fields each entry has. */
static void read_described_entries(const struct line_header *header, struct reader *reader,
                                   GArray *entries)
{
    uint64_t formats[2 * UINT8_MAX] = {0};
    size_t field_count = reader_sized(reader, 1);
    reader_varints(reader, formats, 2 * field_count);
    for (uint64_t left = reader_varint(reader); left > 0 && field_count && !reader->failed;
         left--) {
        struct entry entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            struct field field = read_field(header, reader, formats[2 * i + 1]);
            if (formats[2 * i] == DW_LNCT_path)
                entry.name = field.text;
            else if (formats[2 * i] == DW_LNCT_directory_index)
                entry.folder = field.number;
        }
        g_array_append_val(entries, entry);
    }
}

/* Earlier versions count from one, and end a list with an empty name. */
static void read_plain_entries(struct reader *reader, GArray *entries, size_t number_count)
{
    g_array_set_size(entries, 1);
    for (const char *name; (name = reader_string(reader)) && *name;) {
        uint64_t folder_time_size[3] = {0};
        reader_varints(reader, folder_time_size, number_count);
        struct entry entry = {.name = name, .folder = folder_time_size[0]};
        g_array_append_val(entries, entry);
    }
}

static bool read_fields(struct line_header *header, struct reader *reader)
{
    header->instruction_size = reader_sized(reader, 1);
    /* Operations per instruction, since version 4, and whether rows start as statements. */
    reader_take(reader, header->version >= 4 ? 2 : 1);
    int line_base = (int)reader_sized(reader, 1);
    header->line_base = line_base > INT8_MAX ? line_base - 256 : line_base;
    header->line_range = reader_sized(reader, 1);
    header->opcode_base = reader_sized(reader, 1);
    header->operand_counts = reader_take(reader, (uint64_t)header->opcode_base - 1);
    if (header->version >= 5) {
        read_described_entries(header, reader, header->folders);
        read_described_entries(header, reader, header->files);
    } else {
        read_plain_entries(reader, header->folders, 0);
        read_plain_entries(reader, header->files, 3);
    }
    return !reader->failed && header->line_range != 0;
}

void line_header_init(struct line_header *header, const struct line_sections *sections,
                      struct reader lines, const char *compile_folder)
{
    *header = (struct line_header){.sections = sections,
                                   .compile_folder = compile_folder,
                                   .folders = g_array_new(FALSE, TRUE, sizeof(struct entry)),
                                   .files = g_array_new(FALSE, TRUE, sizeof(struct entry))};
    struct reader table = reader_slice(&lines, reader_dwarf_length(&lines, &header->offset_size));
    header->version = reader_sized(&table, 2);
    if (header->version < 2 || header->version > 5)
        return;
    if (header->version == 5)
        reader_take(&table, 2); /* The sizes of an address and a segment. */
    struct reader fields = reader_slice(&table, reader_sized(&table, header->offset_size));
    if (read_fields(header, &fields))
        header->program = table;
}

void line_header_deinit(struct line_header *header)
{
    g_clear_pointer(&header->folders, g_array_unref);
    g_clear_pointer(&header->files, g_array_unref);
}

static void prepend_folder(GString *path, const char *folder)
{
    if (folder && *folder && path->str[0] != '/')
        g_string_prepend(g_string_prepend_c(path, '/'), folder);
}

/* Removes "." and "..", so that one file has one path. */
static char *tidy(const char *path)
{
    if (path[0] == '/') {
        /* Only the file system knows where ".." leads after a symbolic link. */
        char *real = strstr(path, "/../") ? realpath(path, NULL) : NULL;
        return real ? real : g_canonicalize_filename(path, NULL);
    }
    static const char anchor[] = "/\n/";
    g_autofree char *anchored = g_canonicalize_filename(path, anchor);
    return g_strdup(g_str_has_prefix(anchored, anchor) ? anchored + strlen(anchor) : path);
}

const char *line_header_path(struct line_header *header, uint64_t file)
{
    if (file >= header->files->len)
        return NULL;
    struct entry *entry = &g_array_index(header->files, struct entry, file);
    if (entry->path || !entry->name)
        return entry->path;
    const char *folder = entry->folder < header->folders->len
                             ? g_array_index(header->folders, struct entry, entry->folder).name
                             : NULL;
    g_autoptr(GString) path = g_string_new(entry->name);
    if (g_strcmp0(folder, header->compile_folder) != 0)
        prepend_folder(path, folder);
    prepend_folder(path, header->compile_folder);
    g_autofree char *tidied = tidy(path->str);
    entry->path = g_string_chunk_insert_const(header->sections->paths, tidied);
    return entry->path;
}

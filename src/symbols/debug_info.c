#include "symbols/debug_info.h"

#include "symbols/elf_file.h"
#include "symbols/function_names.h"
#include "symbols/line_table.h"
#include "symbols/units/unit_source.h"

#include <dwarf.h>

struct unit {
    struct line_table lines;
    struct split_unit *split;
    struct scope_tree scopes;
};

struct debug_info {
    struct unit_source *source;
    struct split_files split_files;
    struct symbol_table *symbols;
    struct line_sections sections;
    struct function_names names;
    struct range_table unit_ranges; /* To the offset of a unit's header. */
    bool has_all_ranges;
    GHashTable *units; /* By that offset. */
};

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* Gives UINT64_MAX, which is no valid offset or index, if there is none. */
static uint64_t number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : UINT64_MAX;
}

static struct unit *unit_create(struct debug_info *info, Dwarf_Die *die)
{
    struct unit *unit = g_new(struct unit, 1);
    const char *folder = text_attribute(die, DW_AT_comp_dir);
    struct reader lines = unit_source_lines(info->source, number_attribute(die, DW_AT_stmt_list));
    line_table_init(&unit->lines, &info->sections, lines, folder);
    unit->split = split_unit_create(die, &info->split_files);
    scope_tree_init(&unit->scopes, *die, unit->split, info->symbols, info->sections.code_start);
    return unit;
}

static void unit_destroy(void *data)
{
    struct unit *unit = data;
    line_table_deinit(&unit->lines);
    scope_tree_deinit(&unit->scopes);
    split_unit_destroy(unit->split);
    g_free(unit);
}

/* dwarf_getaranges() would read the header of every unit. */
static void add_listed_ranges(struct debug_info *info)
{
    enum { PAIR = 2 * sizeof(uint64_t) };
    struct reader section = unit_source_section(info->source, "aranges");
    while (reader_left(&section)) {
        size_t list_start = section.offset;
        uint8_t offset_size = 0;
        struct reader list = reader_slice(&section, reader_dwarf_length(&section, &offset_size));
        uint64_t version = reader_sized(&list, 2), unit = reader_sized(&list, offset_size);
        uint64_t address_size = reader_sized(&list, 1), segment_size = reader_sized(&list, 1);
        if (version != 2 || address_size != sizeof(uint64_t) || segment_size)
            continue;
        size_t header_size = section.offset - reader_left(&list) - list_start;
        reader_take(&list, -header_size % PAIR);
        while (reader_left(&list) >= PAIR) {
            uint64_t start = reader_u64(&list), size = reader_u64(&list);
            if (start >= info->sections.code_start)
                range_table_add(&info->unit_ranges, start, start + size, unit);
        }
    }
}

static void add_all_ranges(struct debug_info *info)
{
    Dwarf *dwarf = unit_source_whole(info->source);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            die_add_ranges(&die, NULL, info->sections.code_start, &info->unit_ranges,
                           dwarf_dieoffset(&die) - dwarf_cuoffset(&die));
    info->has_all_ranges = true;
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
    /* .debug_aranges is quicker to read, but clang's units are not in it. */
    if (!info->has_all_ranges && !range_table_find(&info->unit_ranges, address))
        add_all_ranges(info);
    const struct range *range = range_table_find(&info->unit_ranges, address);
    if (!range)
        return NULL;
    struct unit *unit = g_hash_table_lookup(info->units, GSIZE_TO_POINTER(range->value));
    Dwarf_Die die;
    if (!unit && unit_source_open(info->source, range->value, &die)) {
        unit = unit_create(info, &die);
        g_hash_table_insert(info->units, GSIZE_TO_POINTER(range->value), unit);
    }
    return unit;
}

struct debug_info *debug_info_create(const struct module_files *files, struct symbol_table *symbols)
{
    Elf *file = files->debug->elf, *shared = files->shared ? files->shared->elf : NULL;
    struct unit_source *source = unit_source_create(file, shared);
    if (!source)
        return NULL;
    struct debug_info *info = g_new0(struct debug_info, 1);
    info->source = source;
    info->symbols = symbols;
    info->sections = (struct line_sections){.strings = unit_source_section(source, "str"),
                                            .line_strings = unit_source_section(source, "line_str"),
                                            .code_start = elf_code_start(file),
                                            .paths = g_string_chunk_new(1 << 12)};
    split_files_init(&info->split_files, files->homes);
    function_names_init(&info->names);
    info->units = g_hash_table_new_full(NULL, NULL, NULL, unit_destroy);
    add_listed_ranges(info);
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    g_clear_pointer(&info->units, g_hash_table_unref);
    g_clear_pointer(&info->sections.paths, g_string_chunk_free);
    split_files_deinit(&info->split_files);
    range_table_deinit(&info->unit_ranges);
    function_names_deinit(&info->names);
    unit_source_destroy(info->source);
    g_free(info);
}

static struct location call_site(struct unit *unit, Dwarf_Die *inlined)
{
    uint64_t file = number_attribute(inlined, DW_AT_call_file);
    uint64_t line = number_attribute(inlined, DW_AT_call_line);
    return (struct location){.file = line_header_path(&unit->lines.header, file),
                             .line = line == UINT64_MAX ? 0 : line};
}

/* gcc may split a function and inline the part back, as a call from its own declaration. */
static bool is_split_part(Dwarf_Die *inlined, const Dwarf_Die *outer)
{
    int line = 0;
    int column = 0;
    return die_declaration(*inlined).addr == die_declaration(*outer).addr &&
           dwarf_decl_line(inlined, &line) == 0 &&
           (uint64_t)line == number_attribute(inlined, DW_AT_call_line) &&
           dwarf_decl_column(inlined, &column) == 0 &&
           (uint64_t)column == number_attribute(inlined, DW_AT_call_column);
}

/* Replaces an entry by its type, less typedefs and qualifiers. Fails for void. */
static bool enter_type(Dwarf_Die *die)
{
    Dwarf_Attribute type;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &type), die) &&
           dwarf_peel_type(die, die) == 0;
}

static bool may_receive_pointer(Dwarf_Die parameter)
{
    return enter_type(&parameter) &&
           (dwarf_tag(&parameter) == DW_TAG_pointer_type ||
            dwarf_tag(&parameter) == DW_TAG_reference_type) &&
           (!enter_type(&parameter) || dwarf_tag(&parameter) == DW_TAG_pointer_type);
}

/* Under -g1 every function seems to be void, but none has a prototype, parameters or variables. */
static bool returns_no_block(const Dwarf_Die *function)
{
    Dwarf_Die die = *function, result = die, child;
    Dwarf_Attribute origin;
    bool has_types = enter_type(&result);
    /* A package's type units are not read. */
    if (!has_types && dwarf_hasattr_integrate(&die, DW_AT_type))
        return false;
    if (has_types && (dwarf_tag(&result) != DW_TAG_base_type || dwarf_bytesize(&result) >= 8))
        return false;
    dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &origin), &die);
    for (int ended = dwarf_child(&die, &child); !ended; ended = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && may_receive_pointer(child))
            return false;
        has_types |= dwarf_hasattr_integrate(&child, DW_AT_type);
    }
    return has_types || dwarf_hasattr_integrate(&die, DW_AT_prototyped);
}

void debug_info_locate(struct debug_info *info, uint64_t address, GArray *locations)
{
    struct unit *unit = unit_at(info, address);
    if (!unit)
        return;
    struct location location = line_table_find(&unit->lines, address);
    struct scope *path[MAX_DIE_DEPTH];
    size_t depth = scope_tree_find(&unit->scopes, address, path);
    if (depth == 0)
        g_array_append_val(locations, location);
    while (depth-- > 0) {
        struct scope *scope = path[depth];
        if (depth > 0 && is_split_part(&scope->die, &path[depth - 1]->die))
            continue;
        if (!scope->name) {
            scope->name = function_names_get(&info->names, &unit->scopes, &scope->die);
            scope->returns_no_block = returns_no_block(&scope->die);
        }
        location.returns_no_block = scope->returns_no_block;
        location.function = scope->name;
        g_array_append_val(locations, location);
        if (depth > 0)
            location = call_site(unit, &scope->die);
    }
}

void debug_info_list_names(struct debug_info *info, uint64_t address, GPtrArray *names)
{
    struct unit *unit = unit_at(info, address);
    struct scope *path[MAX_DIE_DEPTH];
    for (size_t depth = unit ? scope_tree_find(&unit->scopes, address, path) : 0; depth-- > 0;) {
        const char *name = die_linkage_name(&path[depth]->die);
        if (name || (name = dwarf_diename(&path[depth]->die)))
            g_ptr_array_add(names, (char *)name);
    }
}

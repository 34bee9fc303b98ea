#include "plan/named/prototype.h"

#include "base/cleanup.h"
#include "symbols/debug_image.h"
#include "symbols/scope_tree.h"

#include <dwarf.h>

enum { WORD = 8, MOST_ALIGNMENT = 64, UNKNOWN_BYTES = 1024 };

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
    return value;
}

static enum value_kind kind_of_base(uint64_t encoding, uint64_t bytes)
{
    if (bytes > WORD || encoding == DW_ATE_complex_float || encoding == DW_ATE_decimal_float)
        return VALUE_OTHER;
    return encoding == DW_ATE_float ? VALUE_FLOAT : VALUE_INTEGER;
}

static struct value_type type_of(Dwarf_Die *die, int language)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (!dwarf_attr_integrate(die, DW_AT_type, &attribute))
        return (struct value_type){VALUE_NONE, 0};
    if (!dwarf_formref_die(&attribute, &type) || dwarf_peel_type(&type, &type) != 0)
        return (struct value_type){VALUE_OTHER, 0};
    Dwarf_Word bytes = 0;
    if (dwarf_aggregate_size(&type, &bytes) != 0 || bytes > UINT32_MAX)
        bytes = 0;
    switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
    case DW_TAG_unspecified_type: /* nullptr_t */
        return (struct value_type){VALUE_POINTER, WORD};
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return (struct value_type){kind_of_base(number_of(&type, DW_AT_encoding), bytes), bytes};
    default:
        /* NonNull and Box are structs. */
        return (struct value_type){
            language == DW_LANG_Rust && bytes == WORD ? VALUE_POINTER : VALUE_OTHER, bytes};
    }
}

static void add_parameter(struct prototype *prototype, Dwarf_Die *die, int language)
{
    struct value_type type = type_of(die, language);
    const char *name = dwarf_diename(die);
    if (!prototype->parameter_count)
        prototype->is_method = language == DW_LANG_Rust
                                   ? g_strcmp0(name, "self") == 0
                                   : dwarf_hasattr_integrate(die, DW_AT_artificial);
    if (prototype->parameter_count < G_N_ELEMENTS(prototype->parameters))
        prototype->parameters[prototype->parameter_count] = type;
    prototype->parameter_count++;
    prototype->parameter_bytes += type.kind != VALUE_OTHER
                                      ? WORD
                                      : (type.bytes ? type.bytes : UNKNOWN_BYTES) + MOST_ALIGNMENT;
}

/* A template's pack is a child that holds parameters. */
static void add_parameters(struct prototype *prototype, Dwarf_Die *parent, int language)
{
    Dwarf_Die child, packed;
    for (int ended = dwarf_child(parent, &child); !ended; ended = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        prototype->is_variadic |= tag == DW_TAG_unspecified_parameters;
        if (tag == DW_TAG_formal_parameter)
            add_parameter(prototype, &child, language);
        if (tag != DW_TAG_GNU_formal_parameter_pack)
            continue;
        for (int over = dwarf_child(&child, &packed); !over;
             over = dwarf_siblingof(&packed, &packed))
            add_parameter(prototype, &packed, language);
    }
}

/* LLVM drops a local function's constant and unused parameters, and keeps its name. GCC renames. */
static uint32_t count_kept(Dwarf_Die *function, Dwarf_Die *unit, uint32_t parameter_count)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    if (producer && g_str_has_prefix(producer, "GNU "))
        return parameter_count;
    uint32_t listed = 0, kept = 0;
    Dwarf_Die child;
    for (int ended = dwarf_child(function, &child); !ended; ended = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && listed++ == kept)
            kept += dwarf_hasattr(&child, DW_AT_location);
    return listed == parameter_count ? kept : 0;
}

static void prototype_read(struct prototype *prototype, Dwarf_Die *function)
{
    /* A copy that is out of line may list fewer parameters, or in another order. */
    Dwarf_Attribute attribute;
    Dwarf_Die origin = *function, unit;
    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin);
    if (!dwarf_diecu(&origin, &unit, NULL, NULL))
        return;
    int language = dwarf_srclang(&unit);
    *prototype = (struct prototype){.result = type_of(&origin, language),
                                    .is_changed = number_of(function, DW_AT_calling_convention) >
                                                  DW_CC_normal,
                                    .is_c = dwarf_hasattr_integrate(&origin, DW_AT_prototyped)};
    add_parameters(prototype, &origin, language);
    prototype->kept_count = count_kept(function, &unit, prototype->parameter_count);
    /* Under -g1 every function seems to take and to return nothing. */
    prototype->is_known =
        prototype->is_c || prototype->parameter_count || prototype->result.kind != VALUE_NONE;
}

static void read_in_unit(struct prototype *prototype, const struct module_files *files,
                         Dwarf_Die *unit, uint64_t address)
{
    struct split_files split_files;
    split_files_init(&split_files, files->homes);
    struct split_unit *split = split_unit_create(unit, &split_files);
    struct symbol_table *no_symbols = symbol_table_create(NULL, SYMBOL_FUNCTION);
    struct scope_tree tree;
    scope_tree_init(&tree, *unit, split, no_symbols, elf_code_start(files->debug->elf));
    struct scope *path[MAX_DIE_DEPTH];
    if (scope_tree_find(&tree, address, path))
        prototype_read(prototype, &path[0]->die);
    scope_tree_deinit(&tree);
    symbol_table_destroy(no_symbols);
    split_unit_destroy(split);
    split_files_deinit(&split_files);
}

void prototype_find(struct prototype *prototype, const struct module_files *files, uint64_t address)
{
    *prototype = (struct prototype){0};
    CLEANUP(debug_image_deinit) struct debug_image shared = {0};
    CLEANUP(debug_image_deinit) struct debug_image image = {0};
    if (!files->debug || !debug_image_init(&image, files->debug->elf) ||
        (files->shared && !debug_image_init(&shared, files->shared->elf)))
        return;
    if (shared.dwarf)
        dwarf_setalt(image.dwarf, shared.dwarf);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; !prototype->is_known &&
                              dwarf_get_units(image.dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr && dwarf_haspc(&unit, address) > 0)
            read_in_unit(prototype, files, &unit, address);
}

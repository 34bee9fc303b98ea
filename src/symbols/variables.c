#include "symbols/variables.h"

#include "base/copy.h"
#include "symbols/debug_image.h"
#include "symbols/demangle.h"
#include "symbols/scope_tree.h"

#include <dwarf.h>
#include <string.h>

enum reach { REACH_NOTHING, REACH_NAMESPACES, REACH_FUNCTIONS };

struct variables {
    struct module_files files;
    struct symbol_table *symbols;
    struct debug_image image, shared;
    bool is_open;
    enum reach reach;        /* How far the debug information has been searched. */
    GHashTable *definitions; /* From an address to its struct variable_definition. */
    GArray *thread_locals;
};

struct variables *variables_create(const char *path, const struct symbolizer_options *options)
{
    struct variables *variables = g_new0(struct variables, 1);
    variables->definitions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    variables->thread_locals = g_array_new(FALSE, FALSE, sizeof(struct variable_definition));
    struct elf_file *file = elf_file_open(path);
    if (file) {
        struct module module = {
            .path = path, .build_id = file->build_id, .modified_ns = file->modified_ns};
        module_files_init(&variables->files, &module, options);
        elf_file_close(file);
    }
    const struct elf_file *names = variables->files.names;
    variables->symbols = symbol_table_create(names ? names->elf : NULL, SYMBOL_VARIABLE);
    if (variables->files.more_names)
        symbol_table_add_file(variables->symbols, variables->files.more_names->elf,
                              SYMBOL_VARIABLE);
    return variables;
}

void variables_destroy(struct variables *variables)
{
    if (!variables)
        return;
    g_hash_table_unref(variables->definitions);
    g_array_unref(variables->thread_locals);
    debug_image_deinit(&variables->image);
    debug_image_deinit(&variables->shared);
    symbol_table_destroy(variables->symbols);
    module_files_deinit(&variables->files);
    g_free(variables);
}

struct symbol variables_find(struct variables *variables, uint64_t address)
{
    return symbol_table_find(variables->symbols, address);
}

char *variable_name(struct symbol variable)
{
    if (!variable.name)
        return NULL;
    GString *name = g_string_new(NULL);
    if (symbol_is_mangled(variable.name)) {
        symbol_demangle(variable.name, name);
        /* No source has the tag that gcc gives a global std::string. */
        for (const char *tag; (tag = strstr(name->str, "[abi:cxx11]"));)
            g_string_erase(name, tag - name->str, strlen("[abi:cxx11]"));
        return g_string_free(name, FALSE);
    }
    /* gcc calls a function's static `name.0`, and clang calls it `function.name`. */
    g_string_append_len(name, variable.name, (gssize)strcspn(variable.name, "@"));
    for (size_t i = 1; i < name->len; i++)
        if (name->str[i] == '.' &&
            (g_ascii_isdigit(name->str[i + 1]) || g_str_has_prefix(name->str + i, ".lto_priv") ||
             g_str_has_prefix(name->str + i, ".llvm.")))
            g_string_truncate(name, i);
    return g_string_free(name, FALSE);
}

static void note_variable(struct variables *variables, Dwarf_Die *die)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0)
        return;
    if (count == 2 && (operations[1].atom == DW_OP_form_tls_address ||
                       operations[1].atom == DW_OP_GNU_push_tls_address))
        g_array_append_vals(variables->thread_locals,
                            (&(struct variable_definition){*die, operations->number}), 1);
    /* clang splits a static struct into a piece for each member. */
    struct variable_definition definition = {.die = *die};
    for (Dwarf_Op *operation = operations; operation < operations + count; operation++) {
        Dwarf_Addr address = operation->atom == DW_OP_addr ? operation->number : 0;
        if (operation->atom == DW_OP_addrx &&
            dwarf_getlocation_attr(&location, operation, &indexed) == 0)
            dwarf_formaddr(&indexed, &address);
        bool is_value = operation + 1 < operations + count && operation[1].atom != DW_OP_piece;
        if (address && !is_value)
            g_hash_table_insert(variables->definitions, GSIZE_TO_POINTER(address),
                                copy_of(&definition, sizeof definition));
        definition.offset += operation->atom == DW_OP_piece ? operation->number : 0;
    }
}

static void search_unit(struct variables *variables, Dwarf_Die unit)
{
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    g_array_append_val(scopes, unit);
    for (guint i = 0; i < scopes->len; i++) {
        Dwarf_Die die;
        for (int end = dwarf_child(&g_array_index(scopes, Dwarf_Die, i), &die); !end;
             end = dwarf_siblingof(&die, &die)) {
            int tag = dwarf_tag(&die);
            bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
            if (tag == DW_TAG_variable)
                note_variable(variables, &die);
            else if (tag == DW_TAG_namespace || (is_code && variables->reach == REACH_FUNCTIONS))
                g_array_append_val(scopes, die);
        }
    }
}

const struct module_files *variables_files(const struct variables *variables)
{
    return &variables->files;
}

struct variables_debug variables_open_debug(struct variables *variables)
{
    const struct module_files *files = &variables->files;
    if (!variables->is_open && files->debug &&
        debug_image_init_for_data(&variables->image, files->debug->elf) && files->shared &&
        debug_image_init_for_data(&variables->shared, files->shared->elf))
        dwarf_setalt(variables->image.dwarf, variables->shared.dwarf);
    variables->is_open = true;
    return (struct variables_debug){variables->image.dwarf, variables->shared.dwarf};
}

static void search(struct variables *variables, enum reach reach)
{
    if (variables->reach >= reach || !variables_open_debug(variables).dwarf)
        return;
    variables->reach = reach;
    g_array_set_size(variables->thread_locals, 0);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(variables->image.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            search_unit(variables, die);
}

const struct variable_definition *variables_define(struct variables *variables,
                                                   struct symbol variable)
{
    if (!variable.name)
        return NULL;
    bool is_local = strchr(variable.name, '.') || g_str_has_prefix(variable.name, "_ZZ");
    search(variables, is_local ? REACH_FUNCTIONS : REACH_NAMESPACES);
    return g_hash_table_lookup(variables->definitions, GSIZE_TO_POINTER(variable.start));
}

const GArray *variables_list_thread_local(struct variables *variables)
{
    search(variables, REACH_NAMESPACES);
    return variables->thread_locals;
}

struct location variables_locate(struct variables *variables, struct symbol variable)
{
    const struct variable_definition *definition = variables_define(variables, variable);
    Dwarf_Die die = definition ? definition->die : (Dwarf_Die){0};
    int line = 0;
    if (!definition || dwarf_decl_line(&die, &line) != 0)
        return (struct location){0};
    return (struct location){.file = die_file(&die), .line = (uint32_t)line};
}

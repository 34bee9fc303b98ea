#include "plan/code/inlined.h"

#include "base/cleanup.h"
#include "plan/code/flow.h"
#include "plan/code/functions.h"
#include "symbols/debug_image.h"
#include "symbols/scope_tree.h"

#include <dwarf.h>
#include <string.h>

/* The program waits meanwhile, and this much takes about a second to inflate and walk. */
enum { MOST_DEBUG_BYTES = 64 << 20, DEEPEST_SCOPE = 256 };

struct search {
    struct module_code *code;
    GHashTable *functions, *described;
    GArray *copies;
    bool is_thorough;
    GHashTable *by_declaration; /* For those whose name in DWARF is not their symbol. */
    struct split_files *split_files;
    const struct split_unit *split; /* Of the unit that is being read. */
};

/* By name, since ThinLTO describes a function anew in each unit that imports it. */
static struct function *function_of(const struct search *search, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
    if (!name)
        return NULL;
    struct function *function = g_hash_table_lookup(search->functions, name);
    if (!function && g_hash_table_size(search->by_declaration))
        return g_hash_table_lookup(search->by_declaration, die_declaration(*die).addr);
    /* A static function of another file may have the same name. */
    return function && (function->is_static || !function->is_exported ||
                        dwarf_hasattr_integrate(die, DW_AT_external))
               ? function
               : NULL;
}

static struct function *holder_of(const struct search *search, Dwarf_Die *die)
{
    Dwarf_Addr base = 0, start, end;
    ptrdiff_t first = search->split ? split_unit_first_range(search->split, die, &base) : 0;
    return first >= 0 && dwarf_ranges(die, first, &base, &start, &end) > 0
               ? module_code_function_at(search->code, start)
               : NULL;
}

static void walk(const struct search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int status = depth < DEEPEST_SCOPE ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            struct function *function = function_of(search, &die);
            struct call copy = {function ? holder_of(search, &die) : NULL, function};
            if (copy.caller && tag == DW_TAG_inlined_subroutine)
                g_array_append_val(search->copies, copy);
            else if (copy.caller && copy.caller == function)
                g_hash_table_add(search->described, function);
        } else if (tag != DW_TAG_lexical_block && tag != DW_TAG_namespace &&
                   !(search->is_thorough && tag == DW_TAG_structure_type)) {
            continue;
        }
        walk(search, &die, depth + 1);
    }
}

static bool holds_any(Dwarf_Die *unit, const GList *functions)
{
    for (; functions; functions = functions->next) {
        if (dwarf_haspc(unit, ((const struct function *)functions->data)->start) > 0)
            return true;
    }
    return false;
}

/* GCC names the units that LTO makes. Clang leaves no sign. */
static bool may_be_lto(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    return !producer || !g_str_has_prefix(producer, "GNU ") || strstr(producer, "GIMPLE");
}

/* GCC gives no linkage name to a C++ function that is static. */
static void learn_declarations(const struct search *search, Dwarf_Die *unit, const GList *functions)
{
    struct symbol_table *no_symbols = symbol_table_create(NULL, SYMBOL_FUNCTION);
    struct scope_tree tree;
    scope_tree_init(&tree, *unit, search->split, no_symbols,
                    elf_code_start(search->code->files.debug->elf));
    for (; functions; functions = functions->next) {
        struct function *function = functions->data;
        struct scope *path[MAX_DIE_DEPTH];
        if (function->is_static && scope_tree_find(&tree, function->start, path))
            g_hash_table_insert(search->by_declaration, die_declaration(path[0]->die).addr,
                                function);
    }
    scope_tree_deinit(&tree);
    symbol_table_destroy(no_symbols);
}

/* `own` lists the functions if the unit defines any. */
static void walk_unit(struct search search, Dwarf_Die unit, const GList *own)
{
    struct split_unit *split = split_unit_create(&unit, search.split_files);
    search.split = split;
    g_hash_table_remove_all(search.by_declaration);
    if (own)
        learn_declarations(&search, &unit, own);
    if (split)
        unit = split_unit_die(split);
    walk(&search, &unit, 0);
    split_unit_destroy(split);
}

static void walk_units(const struct search *search, Dwarf *dwarf, const GList *functions)
{
    bool has_lto = search->is_thorough;
    for (int pass = 0; pass < 1 + has_lto; pass++) {
        Dwarf_Die unit;
        for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
            if (!unit.addr)
                continue;
            bool is_own = holds_any(&unit, functions);
            has_lto |= is_own && may_be_lto(&unit);
            if (pass == 0 ? is_own : !is_own && (search->is_thorough || may_be_lto(&unit)))
                walk_unit(*search, unit, is_own ? functions : NULL);
        }
    }
}

struct naming {
    struct module_code *code;
    GHashTable *functions, *by_name;
};

static void add_name(const struct code_symbol *symbol, void *context)
{
    struct naming *naming = context;
    struct function *function = module_code_function_at(naming->code, symbol->address);
    if (g_hash_table_contains(naming->functions, function))
        g_hash_table_insert(naming->by_name,
                            g_strndup(symbol->name, symbol_name_length(symbol->name)), function);
}

GArray *inlined_copies_find(struct module_code *code, GHashTable *functions, bool is_thorough,
                            GHashTable *described)
{
    GArray *copies = g_array_new(FALSE, FALSE, sizeof(struct call));
    const struct module_files *files = &code->files;
    const Elf64_Shdr *info =
        files->debug ? elf64_getshdr(elf_debug_section(files->debug->elf, "info")) : NULL;
    CLEANUP(debug_image_deinit) struct debug_image shared = {0};
    CLEANUP(debug_image_deinit) struct debug_image image = {0};
    if (!info || (info->sh_size > MOST_DEBUG_BYTES && !is_thorough) ||
        !debug_image_init(&image, files->debug->elf) ||
        (files->shared && !debug_image_init(&shared, files->shared->elf)))
        return copies;
    if (shared.dwarf)
        dwarf_setalt(image.dwarf, shared.dwarf);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    module_code_each_symbol(code, add_name, &(struct naming){code, functions, by_name});
    g_autoptr(GList) list = g_hash_table_get_keys(functions);
    g_autoptr(GHashTable) by_declaration = g_hash_table_new(NULL, NULL);
    struct split_files split_files;
    split_files_init(&split_files, files->homes);
    walk_units(&(struct search){code, by_name, described, copies, is_thorough, by_declaration,
                                &split_files, NULL},
               image.dwarf, list);
    split_files_deinit(&split_files);
    return copies;
}

#include "plan/code/inlined.h"

#include "base/cleanup.h"
#include "plan/code/flow.h"
#include "symbols/debug_image.h"

#include <dwarf.h>
#include <string.h>

/* The program waits meanwhile, and this much takes about a second to inflate and walk. */
enum { MOST_DEBUG_BYTES = 64 << 20, DEEPEST_SCOPE = 256 };

struct search {
    struct module_code *code;
    GHashTable *functions, *described;
    GArray *copies;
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
    /* A static function of another file may have the same name. */
    return function && (function->is_static || !function->is_exported ||
                        dwarf_hasattr_integrate(die, DW_AT_external))
               ? function
               : NULL;
}

static struct function *holder_of(const struct search *search, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    return dwarf_ranges(die, 0, &base, &start, &end) > 0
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
        } else if (tag != DW_TAG_lexical_block && tag != DW_TAG_namespace) {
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

static void walk_units(const struct search *search, Dwarf *dwarf, const GList *functions)
{
    bool has_lto = false;
    for (int pass = 0; pass < 1 + has_lto; pass++) {
        Dwarf_Die unit;
        for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
            if (!unit.addr)
                continue;
            bool is_own = holds_any(&unit, functions);
            has_lto |= is_own && may_be_lto(&unit);
            if (pass == 0 ? is_own : !is_own && may_be_lto(&unit))
                walk(search, &unit, 0);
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

GArray *inlined_copies_find(struct module_code *code, GHashTable *functions, GHashTable *described)
{
    GArray *copies = g_array_new(FALSE, FALSE, sizeof(struct call));
    const struct module_files *files = &code->files;
    const Elf64_Shdr *info =
        files->debug ? elf64_getshdr(elf_debug_section(files->debug->elf, "info")) : NULL;
    CLEANUP(debug_image_deinit) struct debug_image shared = {0};
    CLEANUP(debug_image_deinit) struct debug_image image = {0};
    if (!info || info->sh_size > MOST_DEBUG_BYTES || !debug_image_init(&image, files->debug->elf) ||
        (files->shared && !debug_image_init(&shared, files->shared->elf)))
        return copies;
    if (shared.dwarf)
        dwarf_setalt(image.dwarf, shared.dwarf);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    module_code_each_symbol(code, add_name, &(struct naming){code, functions, by_name});
    g_autoptr(GList) list = g_hash_table_get_keys(functions);
    walk_units(&(struct search){code, by_name, described, copies}, image.dwarf, list);
    return copies;
}

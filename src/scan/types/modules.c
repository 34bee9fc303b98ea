#include "scan/types/modules.h"

static void open_module(const struct typed_modules *modules, struct typed_module *module)
{
    if (module->variables)
        return;
    struct open_module open = globals_open_module(modules->globals, module->span.start);
    module->variables = open.variables;
    module->bias = open.bias;
    module->is_programs = !open.is_glibc && !span_holds(module->span, modules->recorder);
    const struct elf_file *file = open.variables ? variables_files(open.variables)->binary : NULL;
    if (file) {
        module->cfi = dwarf_getcfi_elf(file->elf);
        module->machine = elf64_getehdr(file->elf)->e_machine;
    }
}

struct die_index *typed_module_index(struct typed_module *module)
{
    if (!module)
        return NULL;
    if (!module->has_index && module->variables && module->is_programs)
        module->index = die_index_create(module->variables);
    module->has_index = true;
    return module->index;
}

static bool list_index(void *context, size_t number, struct die_index **index)
{
    struct typed_modules *modules = context;
    if (number >= modules->count)
        return false;
    open_module(modules, &modules->at[number]);
    *index = typed_module_index(&modules->at[number]);
    return true;
}

void typed_modules_init(struct typed_modules *modules, const struct globals *globals,
                        uint64_t recorder)
{
    size_t count = globals->modules->len;
    *modules = (struct typed_modules){globals,
                                      g_new0(struct typed_module, count),
                                      count,
                                      recorder,
                                      type_table_create(list_index, modules),
                                      g_hash_table_new(NULL, NULL),
                                      g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < count; i++)
        modules->at[i].span = globals_module_span(globals, i);
}

void typed_modules_deinit(struct typed_modules *modules)
{
    type_table_destroy(modules->table);
    for (size_t i = 0; i < modules->count; i++) {
        die_index_destroy(modules->at[i].index);
        dwarf_cfi_end(modules->at[i].cfi);
    }
    g_free(modules->at);
    g_clear_pointer(&modules->functors, g_hash_table_unref);
    g_clear_pointer(&modules->implementers, g_hash_table_unref);
    *modules = (struct typed_modules){0};
}

struct typed_module *typed_modules_at(struct typed_modules *modules, uint64_t address)
{
    for (struct typed_module *module = modules->at; module < modules->at + modules->count;
         module++) {
        if (span_holds(module->span, address)) {
            open_module(modules, module);
            return module->variables ? module : NULL;
        }
    }
    return NULL;
}

struct type *typed_modules_class(struct typed_modules *modules, uint64_t address,
                                 Dwarf_Die *function)
{
    struct typed_module *module = typed_modules_at(modules, address);
    struct die_index *index = typed_module_index(module);
    Dwarf_Die scopes[DEEPEST_SCOPE];
    if (!index || !die_index_function(index, address - module->bias, function))
        return NULL;
    size_t depth = die_index_scopes(index, *function, scopes);
    return depth && tag_is_record(dwarf_tag(&scopes[depth - 1]))
               ? type_define(type_table_read(modules->table, index, scopes[depth - 1]))
               : NULL;
}

static struct type *find_functor(struct typed_modules *modules, uint64_t manager)
{
    Dwarf_Die function;
    struct type *handler = typed_modules_class(modules, manager, &function);
    return handler && g_strcmp0(dwarf_diename(&function), "_M_manager") == 0
               ? type_define(type_argument(handler, -1))
               : NULL;
}

static struct type *find_implementer(struct typed_modules *modules, uint64_t vtable)
{
    struct typed_module *module = typed_modules_at(modules, vtable);
    struct die_index *index = typed_module_index(module);
    const struct variable_definition *definition =
        index ? variables_define(module->variables, (struct symbol){vtable - module->bias, ""})
              : NULL;
    Dwarf_Die die = definition ? definition->die : (Dwarf_Die){0};
    return definition && die_follow(&die, DW_AT_type, &die) &&
                   die_follow(&die, DW_AT_containing_type, &die)
               ? type_table_read(modules->table, index, die)
               : NULL;
}

static struct type *remember(struct typed_modules *modules, GHashTable *known, uint64_t address,
                             struct type *find(struct typed_modules *, uint64_t))
{
    void *type = NULL;
    if (!g_hash_table_lookup_extended(known, GSIZE_TO_POINTER(address), NULL, &type))
        g_hash_table_insert(known, GSIZE_TO_POINTER(address), type = find(modules, address));
    return type;
}

struct type *typed_modules_functor(struct typed_modules *modules, uint64_t manager)
{
    return remember(modules, modules->functors, manager, find_functor);
}

struct type *typed_modules_implementer(struct typed_modules *modules, uint64_t vtable)
{
    return remember(modules, modules->implementers, vtable, find_implementer);
}
